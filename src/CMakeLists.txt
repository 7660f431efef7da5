# A file in any kernels/ folder goes into every plug-in; the rest is host code, compiled once.
file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS femto/*.cpp c/*.cpp)
set(kernel_sources ${host_sources})
list(FILTER kernel_sources INCLUDE REGEX "/src/femto/.*kernels/[^/]*$")
list(FILTER host_sources EXCLUDE REGEX "/src/femto/(.*kernels/[^/]*|.*/plugin.cpp)$")

add_library(femto SHARED ${host_sources})
add_library(femto::femto ALIAS femto)
# The command, the plug-ins and the tests also see the private headers, which are not installed.
target_include_directories(femto PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                        $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(femto PUBLIC cxx_std_20)
target_link_libraries(femto PRIVATE Eigen3::Eigen fmt::fmt LibLZMA::LibLZMA PkgConfig::deflate PkgConfig::zstd TBB::tbb
                                    yaml-cpp::yaml-cpp ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_link_libraries(femto PRIVATE rt) # shm_open, before glibc 2.34
set_source_files_properties(femto/core/version.cpp PROPERTIES COMPILE_DEFINITIONS FEMTO_VERSION="${PROJECT_VERSION}")

femto_add_plugins(femto_plugins ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/femto ${kernel_sources})

# A domain that has built-in data or its own dependencies adds them in its library.cmake.
file(GLOB domain_settings CONFIGURE_DEPENDS femto/*/library.cmake)
foreach(settings IN LISTS domain_settings)
  include(${settings})
endforeach()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(femto_cli ${cli_sources})
set_target_properties(femto_cli PROPERTIES OUTPUT_NAME femto)
target_link_libraries(femto_cli PRIVATE femto CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
                                        tomlplusplus::tomlplusplus)
add_dependencies(femto_cli femto_plugins)

femto_group_by_folder(femto)
femto_group_by_folder(femto_cli)
