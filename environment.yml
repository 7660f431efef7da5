# What scripts/run and scripts/test install, into .env/femto, where apt cannot be used.
name: femto
channels: [conda-forge, nodefaults]
dependencies:
  - binutils
  - c-compiler
  - cli11
  - cmake >=3.25
  - cxx-compiler
  - eigen
  - fast_float
  - fmt
  - hdf5 * nompi*
  - icu
  - libdeflate
  - libhwy
  - liblzma-devel
  - ninja
  - nlohmann_json
  - pkg-config
  - tbb-devel
  - tomlplusplus
  - yaml-cpp
  - zlib
  - zstd
  # The rest is not needed to build the library.
  - benchmark
  - ccache
  - fortran-compiler
  - gmock
  - gtest
  - libopenblas
  - numpy
  - pytest
