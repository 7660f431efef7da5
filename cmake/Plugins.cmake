# Compiles one set of kernel files into a plug-in for each back end.
include(CheckCXXSourceRuns)
include(GpuPlugins)

set(femto_cpu_backends baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND femto_cpu_backends avx2 avx512)
endif()
# Highway falls back to SSSE3 unless it is told not to need AES.
set(femto_avx2_flags -march=x86-64-v3 -DHWY_DISABLE_PCLMUL_AES -DFEMTO_VECTOR_BYTES=32)
set(femto_avx512_flags -march=x86-64-v4 -mprefer-vector-width=512 -DHWY_DISABLE_PCLMUL_AES -DFEMTO_VECTOR_BYTES=64)

function(femto_best_cpu_backend result)
  set(${result} baseline PARENT_SCOPE)
  set(feature_avx2 avx2)
  set(feature_avx512 avx512dq)
  foreach(backend IN LISTS femto_cpu_backends)
    if(feature_${backend})
      check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"${feature_${backend}}\"); }"
                            FEMTO_HOST_HAS_${backend})
      if(FEMTO_HOST_HAS_${backend})
        set(${result} ${backend} PARENT_SCOPE)
      endif()
    endif()
  endforeach()
endfunction()

if(FEMTO_BACKENDS STREQUAL "all")
  set(femto_backends ${femto_cpu_backends})
elseif(FEMTO_BACKENDS STREQUAL "native")
  femto_best_cpu_backend(best)
  set(femto_backends baseline ${best})
elseif(FEMTO_BACKENDS STREQUAL "best-cpu")
  femto_best_cpu_backend(femto_backends)
else()
  set(femto_backends ${FEMTO_BACKENDS})
endif()
list(REMOVE_DUPLICATES femto_backends)

set(femto_gpu_backends cuda hip sycl)
foreach(backend IN LISTS femto_gpu_backends)
  if(backend IN_LIST femto_backends OR FEMTO_BACKENDS STREQUAL "all"
     OR (FEMTO_BACKENDS STREQUAL "native" AND femto_${backend}_present))
    femto_gpu_compiler_works(works ${backend})
    if(works)
      list(APPEND femto_backends ${backend})
      femto_add_gpu_driver(${backend})
    elseif(backend IN_LIST femto_backends)
      message(FATAL_ERROR "FEMTO_BACKENDS: no working compiler for '${backend}'; see docs/devices.md")
    endif()
  endif()
endforeach()
list(REMOVE_DUPLICATES femto_backends)
message(STATUS "femto back ends: ${femto_backends}")

function(femto_name_plugin target backend folder)
  # One exported symbol, so that no inline function compiled for a newer CPU can reach other code.
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/plugin.map
                                        LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${backend} LIBRARY_OUTPUT_DIRECTORY ${folder}
                                             CXX_VISIBILITY_PRESET hidden)
endfunction()

function(femto_add_cpu_plugin target backend folder)
  add_library(${target} MODULE ${ARGN} ${PROJECT_SOURCE_DIR}/src/femto/compute/cpu/plugin.cpp)
  target_compile_options(${target} PRIVATE ${femto_${backend}_flags} -fno-trapping-math)
  target_compile_definitions(${target} PRIVATE FEMTO_KERNEL_BUILD FEMTO_BACKEND_NAME="${backend}"
                                               HWY_COMPILE_ONLY_STATIC)
  target_include_directories(${target} SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR}
                             $<TARGET_PROPERTY:hwy::hwy,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${target} PRIVATE femto $<$<NOT:$<CONFIG:Release>>:hwy::hwy>)
  femto_name_plugin(${target} ${backend} ${folder})
endfunction()

# femto_add_plugins(NAME FOLDER SOURCES...) makes FOLDER/<back end>.so, and the target NAME that builds them all.
function(femto_add_plugins name folder)
  add_custom_target(${name})
  foreach(backend IN LISTS femto_backends)
    set(target ${name}_${backend})
    if(backend IN_LIST femto_cpu_backends)
      femto_add_cpu_plugin(${target} ${backend} ${folder} ${ARGN})
    elseif(backend IN_LIST femto_gpu_backends)
      femto_add_gpu_plugin(${name} ${backend} ${folder} ${ARGN})
    else()
      message(FATAL_ERROR "FEMTO_BACKENDS: no back end '${backend}' for this architecture")
    endif()
    add_dependencies(${name} ${target})
  endforeach()
endfunction()
