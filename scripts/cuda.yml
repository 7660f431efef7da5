# nvcc and CUB, for a machine that has no CUDA toolkit.
name: cuda
channels: [conda-forge, nodefaults]
dependencies:
  - cuda-nvcc-impl =13.0
