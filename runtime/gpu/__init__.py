"""Gloaming's own kernels for NVIDIA GPUs, built by the NVRTC library that comes with torch."""
