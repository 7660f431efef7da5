# The compiled part of the Python package. pip names the Python; otherwise it is the one that runs the tests.
if(NOT SKBUILD)
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/python -c
                          "import sys, nanobind; print(sys.executable, nanobind.cmake_dir(), sep=';')"
                  OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT answer)
    message(WARNING "No Python module, because the Python of scripts/python lacks nanobind")
    return()
  endif()
  list(GET answer 0 Python_EXECUTABLE)
  list(GET answer 1 nanobind_DIR)
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  femto_stop_for_missing("the headers of Python 3.11 or later")
endif()
find_package(nanobind 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(femto_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN femto ${sources})
set(package ${CMAKE_CURRENT_BINARY_DIR}/femto)
set_target_properties(femto_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(femto_python PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(femto_python PRIVATE femto)
# The work is done in the library, so this compiles in half the time at no cost.
target_compile_options(femto_python PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(nanobind-static PRIVATE -w $<$<CONFIG:Release>:-O1>)
add_dependencies(femto_python femto_plugins)
femto_group_by_folder(femto_python)

if(SKBUILD)
  return()
endif()

# Links to the sources complete the package in the build folder, where scripts/python finds it.
file(GLOB entries RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/femto CONFIGURE_DEPENDS femto/*)
list(REMOVE_ITEM entries __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/femto/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/femto-plot @ONLY CONTENT [[#!/bin/sh
PYTHONPATH="@CMAKE_CURRENT_BINARY_DIR@" exec "@Python_EXECUTABLE@" -m femto.plot "$@"
]])
file(CHMOD ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/femto-plot PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
     GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
