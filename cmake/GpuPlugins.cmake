# The rules that build a GPU plug-in from kernel files.
include(GpuToolchains)

if(CCACHE)
  # These compilers preprocess once for each target, so the cache goes by the list of included files instead.
  set(femto_gpu_launcher ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_DEPEND=1 ${CCACHE})
endif()

set(femto_gpu_includes -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src)

# The folder that has the compiler's bin/, with a slash at its end.
function(femto_toolkit_folder result backend)
  file(REAL_PATH ${femto_${backend}_compiler} compiler)
  cmake_path(SET toolkit NORMALIZE ${compiler}/../..)
  set(${result} ${toolkit} PARENT_SCOPE)
endfunction()

function(femto_compile_for_gpu backend source object)
  # Naming /usr/include would hide the C++ library's own <stdlib.h>.
  cmake_path(RELATIVE_PATH object BASE_DIRECTORY ${PROJECT_BINARY_DIR} OUTPUT_VARIABLE shown)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${femto_gpu_launcher} ${femto_${backend}_compiler} ${femto_${backend}_flags} ${femto_gpu_includes}
            -I${CMAKE_CURRENT_SOURCE_DIR} -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMENT "Building ${backend} object ${shown}"
    VERBATIM)
endfunction()

# compile_commands.json leaves out custom commands, so scripts/tidy.py learns the flags from this file.
function(femto_write_tidy_flags backend)
  set(flags ${femto_${backend}_flags} ${femto_gpu_includes} -I${PROJECT_SOURCE_DIR}/tests)
  femto_toolkit_folder(toolkit ${backend})
  list(FILTER flags EXCLUDE REGEX "^-(fsycl|fp-model|Werror|-offload-arch)")
  if(backend STREQUAL "hip")
    list(APPEND flags --cuda-device-only -nogpulib --rocm-path=${toolkit})
    # Debian's HIP headers need these, which the linter's newer Clang no longer declares.
    list(APPEND flags -D__AMDGCN_WAVEFRONT_SIZE=64 -D__llvm_amdgcn_rcp_f16= -D__llvm_amdgcn_rcp_2f16=)
  else()
    list(APPEND flags -DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING -D__SYCL_UNNAMED_LAMBDA__ -Xclang -fsycl-is-host
                      -isystem ${toolkit}include -isystem ${toolkit}include/sycl)
  endif()
  list(JOIN flags "\n" lines)
  file(WRITE ${PROJECT_BINARY_DIR}/gpu/${backend}.flags "${lines}")
endfunction()

# The driver holds CUB or rocPRIM and is slow to compile, so every plug-in of a back end links the same object.
function(femto_add_gpu_driver backend)
  string(REPLACE hip cuda folder ${backend})
  set(object ${PROJECT_BINARY_DIR}/gpu/driver.${backend}.o)
  femto_compile_for_gpu(${backend} ${PROJECT_SOURCE_DIR}/src/femto/compute/${folder}/plugin.cpp ${object})
  add_custom_target(femto_${backend}_driver DEPENDS ${object})
  if(NOT backend STREQUAL "cuda") # clang-tidy cannot read CUDA's headers, and sees the same code as HIP
    femto_write_tidy_flags(${backend})
  endif()
endfunction()

# Writes one file for each domain that includes all its kernel files: a GPU compiler takes longer over its own
# headers than over most kernels.
function(femto_join_kernel_files result name)
  foreach(source IN LISTS ARGN)
    cmake_path(RELATIVE_PATH source)
    string(REGEX MATCH "^(femto/)?([^/]+)" domain ${source})
    set(domain ${CMAKE_MATCH_2})
    list(APPEND domains ${domain})
    string(APPEND includes_${domain} "#include \"${source}\"\n")
  endforeach()
  list(REMOVE_DUPLICATES domains)
  foreach(domain IN LISTS domains)
    set(unit ${PROJECT_BINARY_DIR}/gpu/${name}/${domain}.cpp)
    set(settings)
    if(domain MATCHES "^(tensor|cc)$") # see Arguments in compute/gpu/driver.hpp
      set(settings "#define FEMTO_ARGUMENTS by_value\n")
    endif()
    file(CONFIGURE OUTPUT ${unit} CONTENT "${settings}#include \"femto/compute/kernel.hpp\"\n${includes_${domain}}")
    list(APPEND units ${unit})
  endforeach()
  set(${result} ${units} PARENT_SCOPE)
endfunction()

function(femto_add_gpu_plugin name backend folder)
  set(target ${name}_${backend})
  set(objects ${PROJECT_BINARY_DIR}/gpu/driver.${backend}.o)
  femto_join_kernel_files(units ${name} ${ARGN})
  foreach(unit IN LISTS units)
    cmake_path(REPLACE_EXTENSION unit ${backend}.o OUTPUT_VARIABLE object)
    femto_compile_for_gpu(${backend} ${unit} ${object})
    list(APPEND objects ${object})
  endforeach()
  set_source_files_properties(${objects} PROPERTIES GENERATED TRUE)

  femto_toolkit_folder(toolkit ${backend})
  if(backend STREQUAL "sycl")
    # Only icpx can link, since that step makes the device images.
    file(MAKE_DIRECTORY ${folder})
    add_custom_command(
      OUTPUT ${folder}/sycl.so
      COMMAND ${femto_sycl_compiler} ${femto_sycl_link_flags} -shared ${objects} $<TARGET_FILE_DIR:femto>/libfemto.so
              -Wl,--version-script=${PROJECT_SOURCE_DIR}/cmake/plugin.map,--no-undefined,-rpath,${toolkit}lib
              -o ${folder}/sycl.so
      DEPENDS ${objects}
      COMMENT "Linking ${target}"
      VERBATIM)
    add_custom_target(${target} ALL DEPENDS ${folder}/sycl.so)
    add_dependencies(${target} femto)
  else()
    set(runtime_cuda cudart_static)
    set(runtime_hip amdhip64)
    find_library(FEMTO_${backend}_RUNTIME ${runtime_${backend}} HINTS ${toolkit}lib64 ${toolkit}lib REQUIRED)
    add_library(${target} MODULE ${objects})
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(${target} PRIVATE femto ${FEMTO_${backend}_RUNTIME} ${CMAKE_DL_LIBS} pthread rt)
    femto_name_plugin(${target} ${backend} ${folder})
    list(SUBLIST objects 1 -1 kernel_objects)
    set_target_properties(${target} PROPERTIES FEMTO_KERNEL_OBJECTS "${kernel_objects}")
  endif()
  add_dependencies(${target} femto_${backend}_driver)
endfunction()
