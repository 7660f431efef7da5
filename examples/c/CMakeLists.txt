cmake_minimum_required(VERSION 3.18)
project(femto_from_c LANGUAGES C)

find_package(femto REQUIRED)
add_executable(example example.c)
target_link_libraries(example PRIVATE femto::c m)
