"""How the work runs: on CPU cores, as CUDA graphs, and under a host that may stop it."""
