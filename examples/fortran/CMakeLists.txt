cmake_minimum_required(VERSION 3.18)
project(femto_from_fortran LANGUAGES Fortran)

find_package(femto REQUIRED)
add_executable(example example.f90)
target_link_libraries(example PRIVATE femto::fortran)
