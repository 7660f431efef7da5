# Intel's SYCL compiler, and the OpenCL runtime that lets a CPU stand in for a GPU.
# From 2025 on that runtime needs a newer oneTBB than Debian 12's, which femto has by then loaded.
name: sycl
channels: [conda-forge, nodefaults]
dependencies:
  - dpcpp_impl_linux-64 =2024.2.1
  - intel-opencl-rt =2024.2.1
