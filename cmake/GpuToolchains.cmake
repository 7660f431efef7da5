# Finds the GPU compilers. For each back end B it sets femto_B_compiler and femto_B_flags. They run as custom
# commands: CMake 3.25 has no SYCL language, and knows no C++20 for CUDA 13.
set(FEMTO_CUDA_ARCHITECTURES "80;90" CACHE STRING "NVIDIA architectures to compile for, besides this machine's")
set(FEMTO_HIP_ARCHITECTURES "gfx90a" CACHE STRING "AMD architectures to compile for, besides this machine's")

set(femto_environments ${PROJECT_SOURCE_DIR}/.env)
if(DEFINED ENV{FEMTO_ENV_DIR})
  set(femto_environments $ENV{FEMTO_ENV_DIR})
endif()
find_program(FEMTO_NVCC nvcc PATHS /usr/local/cuda/bin ${femto_environments}/cuda/bin)
find_program(FEMTO_HIPCC hipcc PATHS /opt/rocm/bin)
find_program(FEMTO_ICPX icpx PATHS ${femto_environments}/sycl/bin)
set(femto_cuda_compiler ${FEMTO_NVCC})
set(femto_hip_compiler ${FEMTO_HIPCC})
set(femto_sycl_compiler ${FEMTO_ICPX})

# femto_B_present lists the architectures of this machine's GPUs.
execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE answer ERROR_QUIET)
string(REGEX MATCHALL "(^|\n)[0-9]+\\.[0-9]" femto_cuda_present "${answer}")
string(REGEX REPLACE "[.\n]" "" femto_cuda_present "${femto_cuda_present}")
find_program(FEMTO_ROCM_ENUMERATOR rocm_agent_enumerator PATHS /opt/rocm/bin)
if(EXISTS /dev/kfd AND FEMTO_ROCM_ENUMERATOR)
  execute_process(COMMAND ${FEMTO_ROCM_ENUMERATOR} OUTPUT_VARIABLE answer ERROR_QUIET)
  string(REGEX MATCHALL "gfx[1-9][0-9a-f]+" femto_hip_present "${answer}")
endif()
file(GLOB vendor_files /sys/class/drm/renderD*/device/vendor)
foreach(vendor_file IN LISTS vendor_files)
  file(STRINGS ${vendor_file} is_intel REGEX 0x8086)
  if(is_intel)
    set(femto_sycl_present spir64)
  endif()
endforeach()

function(femto_architectures result backend)
  string(TOUPPER ${backend} upper)
  set(architectures ${femto_${backend}_present})
  if(NOT architectures OR NOT "native" IN_LIST FEMTO_BACKENDS)
    list(APPEND architectures ${FEMTO_${upper}_ARCHITECTURES})
  endif()
  list(REMOVE_DUPLICATES architectures)
  list(SORT architectures COMPARE NATURAL)
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

set(common -std=c++20 -O3 -DNDEBUG -DFEMTO_KERNEL_BUILD -DFEMTO_GPU_BUILD)
set(host_device "-DFEMTO_DEVICE=__attribute__((host)) __attribute__((device))")
set(clang_style -fPIC -fvisibility=hidden -ffp-contract=off -fno-math-errno -Wall)

# One translation to PTX serves every architecture, and lets the driver serve newer ones. A kernel's call of a
# host function, constexpr or not, would only warn and compile to an empty body, so those warnings are errors.
# Never add --expt-relaxed-constexpr: nvcc then accepts std::countr_zero and others, and miscompiles them.
femto_architectures(architectures cuda)
list(GET architectures 0 oldest)
list(JOIN architectures ",sm_" binaries)
set(femto_cuda_flags -x cu ${common} ${host_device} -DFEMTO_OLDEST_ARCHITECTURE=${oldest}
                     -ccbin ${CMAKE_CXX_COMPILER} -arch=compute_${oldest} -code=compute_${oldest},sm_${binaries}
                     --fmad=false -Werror cross-execution-space-call --diag-error=20011,20013,20014,20015
                     -Xcompiler=-fPIC,-fvisibility=hidden,-O0)
set(femto_cuda_probe "#include <cub/version.cuh>\n__global__ void probe() {}")

femto_architectures(architectures hip)
list(JOIN architectures "," listed)
list(TRANSFORM architectures PREPEND --offload-arch=)
set(femto_hip_flags -x hip ${common} -DFEMTO_HIP ${host_device} "-DFEMTO_ARCHITECTURES=\"${listed}\""
                    ${architectures} ${clang_style} -Xarch_host -O0)
set(femto_hip_probe "#include <hip/hip_runtime.h>\n#include <rocprim/rocprim_version.hpp>\n__global__ void probe() {}")

# Each kernel is an image of its own, so that a run has the driver compile only those that it launches.
set(femto_sycl_flags -fsycl -fp-model=precise ${common} -DFEMTO_SYCL ${clang_style})
set(femto_sycl_link_flags -fsycl -fp-model=precise -O3 -fsycl-device-code-split=per_kernel
                          -Xsycl-target-backend -cl-fp32-correctly-rounded-divide-sqrt)
set(femto_sycl_probe "#include <concepts>\n#include <sycl/version.hpp>")

if(FEMTO_WERROR)
  list(APPEND femto_cuda_flags -Werror all-warnings)
  list(APPEND femto_hip_flags -Werror)
  list(APPEND femto_sycl_flags -Werror)
endif()

# Whether the back end's compiler is there and takes these flags. An old or partial toolkit must not break the
# build for the CPU.
function(femto_gpu_compiler_works result backend)
  set(${result} FALSE PARENT_SCOPE)
  if(NOT femto_${backend}_compiler)
    return()
  endif()
  set(command ${femto_${backend}_compiler} ${femto_${backend}_flags})
  if(NOT "${FEMTO_${backend}_WORKED_WITH}" STREQUAL "${command}")
    set(probe ${PROJECT_BINARY_DIR}/gpu/${backend}_probe)
    file(WRITE ${probe}.cpp "${femto_${backend}_probe}\n")
    execute_process(COMMAND ${command} -c ${probe}.cpp -o ${probe}.o RESULT_VARIABLE status OUTPUT_VARIABLE log
                    ERROR_VARIABLE log)
    if(NOT status EQUAL 0)
      message(WARNING "No ${backend} plug-in, because ${femto_${backend}_compiler} fails:\n${log}")
      return()
    endif()
    set(FEMTO_${backend}_WORKED_WITH "${command}" CACHE INTERNAL "")
  endif()
  set(${result} TRUE PARENT_SCOPE)
endfunction()
