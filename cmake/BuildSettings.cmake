# Language level, warnings and output folders, shared by every target.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, every checkout on a machine shares one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  ${CCACHE})
endif()

# Without contraction, plain arithmetic gives the same bits on every back end.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
                    "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno>")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports overlaps in std::string that do not exist (GCC bug 105329).
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition;-Wno-restrict>")
  if(CMAKE_UNITY_BUILD) # it would take every source file for a header
    add_compile_options(-Wno-subobject-linkage)
  endif()
endif()
if(FEMTO_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()
if(FEMTO_SANITIZE)
  add_compile_options(-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  # These check every use of a pointer, which is a third of the compiler's time, and the address sanitizer or the
  # processor stops at nearly all that they would find. The fuzzers, which feed bytes to parsers, keep them.
  if(NOT FEMTO_FUZZ)
    add_compile_options(-fno-sanitize=null,alignment,vptr,pointer-overflow,object-size)
  endif()
  add_link_options(-fsanitize=address,undefined)
endif()
if(FEMTO_SANITIZE_THREADS)
  add_compile_options(-Og -g1 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()

if(FEMTO_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# With CMAKE_UNITY_BUILD, the files of one top-level folder are compiled as one: most of a file's time goes to the same
# few headers. Their private names must therefore differ.
function(femto_group_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE relative)
    if(relative MATCHES "^(femto/)?([a-z]+)/" AND NOT CMAKE_MATCH_2 IN_LIST FEMTO_SEPARATE)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_2})
    endif()
  endforeach()
endfunction()
