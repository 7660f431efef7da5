# femto_embed(TARGET NAME FILE) builds FILE into TARGET as `std::string_view femto::embedded::NAME()`.
function(femto_embed target name file)
  set(source ${PROJECT_BINARY_DIR}/embedded/${name}.cpp)
  # The checksum changes the source with the data, which a compiler cache would not notice otherwise.
  file(SHA1 ${file} checksum)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${source} @ONLY)
  target_sources(${target} PRIVATE ${source})
endfunction()
