# The preset "fuzz" makes a libFuzzer program of each target. Every other build joins them into one program, with
# a test for each target that replays its seeds.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*_fuzzer.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fuzz/more_seeds.txt)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  if(FEMTO_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(${name} femto_plugins)
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source}) # for the linter
  endif()
  target_link_libraries(${name} PRIVATE femto)
  string(APPEND joined_fuzzers "#define LLVMFuzzerTestOneInput ${name}\n#include \"fuzz/${name}.cpp\"\n"
                               "#undef LLVMFuzzerTestOneInput\n")

  string(REPLACE _fuzzer "" target ${name})
  file(STRINGS fuzz/more_seeds.txt patterns REGEX "^${target} ")
  string(REGEX REPLACE "^${target} " "" patterns "${patterns}")
  separate_arguments(patterns UNIX_COMMAND "tests/fuzz/seeds/${target}/* ${patterns}")
  list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB seeds CONFIGURE_DEPENDS ${patterns})
  add_test(NAME fuzz.${target} COMMAND replay_seeds ${name} ${seeds})
endforeach()

file(CONFIGURE OUTPUT joined_fuzzers.cpp CONTENT "${joined_fuzzers}")
add_executable(replay_seeds fuzz/replay.cpp ${CMAKE_CURRENT_BINARY_DIR}/joined_fuzzers.cpp)
set_target_properties(replay_seeds PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} ENABLE_EXPORTS ON
                                              UNITY_BUILD OFF)
target_compile_options(replay_seeds PRIVATE $<$<CONFIG:Release>:-O0>)
target_link_libraries(replay_seeds PRIVATE femto ${CMAKE_DL_LIBS})
add_dependencies(replay_seeds femto_plugins)
