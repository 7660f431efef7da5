# What scripts/run and scripts/test install, into .env/femto, where apt cannot be used.
name: femto
channels: [conda-forge, nodefaults]
dependencies:
  - benchmark
  - c-compiler
  - ccache
  - cli11
  - cmake >=3.25
  - cxx-compiler
  - eigen
  - fast_float
  - fmt
  - gmock
  - gtest
  - hdf5 * nompi*
  - libdeflate
  - libhwy
  - liblzma-devel
  - libopenblas
  - ninja
  - nlohmann_json
  - numpy
  - pkg-config
  - pytest
  - tbb-devel
  - tomlplusplus
  - yaml-cpp
  - zlib
  - zstd
