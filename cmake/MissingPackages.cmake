# Stops at once, with the command that installs all that the build needs.
function(femto_stop_for_missing)
  set(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..)
  file(STRINGS ${root}/scripts/packages.txt debian REGEX "^build ")
  list(TRANSFORM debian REPLACE "^build " "")
  if(SKBUILD)
    list(APPEND debian python3-dev)
  endif()
  list(JOIN debian " " debian)

  file(READ ${root}/environment.yml conda)
  string(REGEX REPLACE "\n *# The rest.*" "" conda "${conda}")
  string(REGEX MATCHALL "- [^\n]+" conda "${conda}")
  list(TRANSFORM conda REPLACE "^- " "")
  list(TRANSFORM conda REPLACE ".* .*" "'\\0'")
  list(JOIN conda " " conda)

  list(JOIN ARGN ", " missing)
  # Indented lines are not wrapped, so they can be copied.
  message(FATAL_ERROR "femto cannot be built without ${missing}. On Debian 12, Ubuntu 24.04 or later:\n"
                      "  sudo apt-get update && sudo apt-get install -y ${debian}\n"
                      "or, without root, in an active conda environment (which then needs activating again):\n"
                      "  conda install -y -c conda-forge ${conda}\n")
endfunction()

# Comes before project(), whose own message names no remedy.
function(femto_require_compiler)
  if(NOT CMAKE_CXX_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE AND NOT DEFINED ENV{CXX})
    find_program(compiler NAMES c++ g++ clang++ CC NO_CACHE)
    if(NOT compiler)
      femto_stop_for_missing("a C++ compiler")
    endif()
  endif()
endfunction()
