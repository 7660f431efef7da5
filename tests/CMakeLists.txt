# femto_add_pytest(FILE_OR_FOLDER [VARIABLE=VALUE...])
function(femto_add_pytest tests)
  add_test(NAME ${tests} COMMAND ${PROJECT_SOURCE_DIR}/scripts/python -m pytest -q -rfEs -p no:cacheprovider ${tests}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${tests} PROPERTIES ENVIRONMENT "FEMTO=$<TARGET_FILE:femto_cli>;${ARGN}")
endfunction()

# The build with the thread sanitizer has no other tests, since compiling them would take minutes.
add_executable(deliberate_race races/deliberate_race.cpp)
target_link_libraries(deliberate_race PRIVATE femto)
if(FEMTO_SANITIZE_THREADS)
  femto_add_pytest(races)
  return()
endif()

find_package(GTest REQUIRED)
include(GoogleTest)

# Kernels that exist only to test the compute layer.
file(GLOB test_kernels CONFIGURE_DEPENDS compute/kernels/*.cpp)
set(test_plugin_folder ${CMAKE_CURRENT_BINARY_DIR}/plugins)
include_directories(${CMAKE_CURRENT_SOURCE_DIR})
femto_add_plugins(test_plugins ${test_plugin_folder} ${test_kernels})

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC femto fmt::fmt GTest::gmock GTest::gmock_main)
target_compile_definitions(test_support PUBLIC FEMTO_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
                                               FEMTO_TEST_PLUGINS="${test_plugin_folder}")
# The tests' own code needs little optimising, and compiles in half the time without it.
target_compile_options(test_support PUBLIC $<$<CONFIG:Release>:-O1>)

# One program for each folder of *_test.cpp files.
file(GLOB folders LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
if(NOT "cuda" IN_LIST femto_backends)
  list(REMOVE_ITEM folders ptx)
endif()
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(sources)
    add_executable(${folder}_test ${sources})
    set_target_properties(${folder}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(${folder}_test PRIVATE test_support)
    femto_group_by_folder(${folder}_test)
    add_dependencies(${folder}_test femto_plugins test_plugins)
    gtest_discover_tests(${folder}_test TEST_PREFIX ${folder}. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                         DISCOVERY_TIMEOUT 120)
  endif()
endforeach()

# nvcc must refuse a kernel that calls host code, also in a build whose warnings are not errors.
if("cuda" IN_LIST femto_backends)
  string(REPLACE ";-Werror;all-warnings" "" lenient_flags "${femto_cuda_flags}")
  foreach(function IN ITEMS countr_zero min host_only)
    add_test(NAME compute.NvccRefuses.${function}
             COMMAND ${femto_cuda_compiler} ${lenient_flags} ${femto_gpu_includes} -DCALL_${function} -c
                     ${CMAKE_CURRENT_SOURCE_DIR}/compute/host_call.cu -o host_call_${function}.o)
    set_tests_properties(compute.NvccRefuses.${function} PROPERTIES
                         PASS_REGULAR_EXPRESSION "error[^\n]*calling a[^\n]*__host__ function.*${function}")
  endforeach()
  include(ptx/ptx.cmake)
endif()

# The command is tested from outside, with pytest. Those in judges/ also need other physics programs.
file(GLOB scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS cli/test_*.py judges/test_*.py)
foreach(script IN LISTS scripts)
  femto_add_pytest(${script})
  if(script MATCHES "^judges/")
    # pytest's status when a whole file is skipped
    set_tests_properties(${script} PROPERTIES LABELS external SKIP_RETURN_CODE 5)
  endif()
endforeach()

# Each of these is one process, since the imports take longer than most files of tests.
foreach(folder IN ITEMS docs install python)
  femto_add_pytest(${folder} PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  set_tests_properties(${folder} PROPERTIES LABELS external)
endforeach()
if(NOT TARGET femto_python)
  set_tests_properties(python PROPERTIES DISABLED ON)
endif()

# The tests of installing build this example; clang-tidy takes its flags from here.
add_library(cmake_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cmake/example.cpp)
target_link_libraries(cmake_example PRIVATE femto)

include(fuzz/fuzz.cmake)
