"""The neural networks: shapes and forward passes, with no loading or training."""
