# The PTX run. The very objects that nvcc made for the cuda plug-ins are linked once more, with a mock of the CUDA
# runtime that interprets their PTX. The real cuda/plugin.cpp sits on top, with stand-ins for CUB.
femto_toolkit_folder(toolkit cuda)
find_path(FEMTO_CUDA_HEADERS cuda_runtime_api.h HINTS ${toolkit}include
          ${toolkit}targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include REQUIRED)

file(GLOB mock_sources CONFIGURE_DEPENDS ptx/machine/*.cpp ptx/runtime/*.cpp)
add_library(mock_cuda OBJECT ${mock_sources} ${PROJECT_SOURCE_DIR}/src/femto/compute/cuda/plugin.cpp)
target_include_directories(mock_cuda BEFORE PRIVATE ptx/runtime)
target_include_directories(mock_cuda SYSTEM PRIVATE ${FEMTO_CUDA_HEADERS})
target_compile_definitions(mock_cuda PRIVATE FEMTO_OLDEST_ARCHITECTURE=90)
target_link_libraries(mock_cuda PUBLIC femto fmt::fmt PkgConfig::zstd)
set_target_properties(mock_cuda PROPERTIES CXX_VISIBILITY_PRESET hidden)
femto_group_by_folder(mock_cuda)

set(mock_folder ${CMAKE_CURRENT_BINARY_DIR}/ptx)
function(femto_add_mock_plugin plugins folder)
  get_target_property(objects ${plugins}_cuda FEMTO_KERNEL_OBJECTS)
  set_source_files_properties(${objects} PROPERTIES GENERATED TRUE)
  add_library(${plugins}_mock MODULE ${objects})
  target_link_libraries(${plugins}_mock PRIVATE mock_cuda)
  femto_name_plugin(${plugins}_mock cuda ${folder})
  add_dependencies(${plugins}_mock ${plugins}_cuda)
endfunction()
femto_add_mock_plugin(femto_plugins ${mock_folder}/femto)
femto_add_mock_plugin(test_plugins ${mock_folder}/test_plugins)
target_compile_definitions(ptx_test PRIVATE FEMTO_MOCK_FOLDER="${mock_folder}")
add_dependencies(ptx_test femto_plugins_mock test_plugins_mock)

# femto finds its plug-ins beside the library, so a program that preloads this link to it gets the mock.
file(MAKE_DIRECTORY ${mock_folder}/femto)
file(CREATE_LINK ../../lib/libfemto.so ${mock_folder}/libfemto.so SYMBOLIC)
foreach(plugin IN LISTS femto_cpu_backends ITEMS hdf5)
  file(CREATE_LINK ../../../lib/femto/${plugin}.so ${mock_folder}/femto/${plugin}.so SYMBOLIC)
endforeach()

femto_add_pytest(ptx)
set_tests_properties(ptx PROPERTIES COST 100) # so that it starts first, beside the short tests
