cmake_minimum_required(VERSION 3.18)
project(femto_from_cxx LANGUAGES CXX)

find_package(femto 0.1 REQUIRED)
add_executable(example example.cpp)
target_link_libraries(example PRIVATE femto::femto)
