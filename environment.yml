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
  - fmt
  - gmock
  - gtest
  - libdeflate
  - libhwy
  - liblzma-devel
  - ninja
  - nlohmann_json
  - numpy
  - pkg-config
  - pytest
  - random123
  - tbb-devel
  - tomlplusplus
  - yaml-cpp
  - zlib
  - zstd
