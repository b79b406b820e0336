cmake_minimum_required(VERSION 3.18)
project(dependent C CXX)

find_package(Sconce 0.1 REQUIRED COMPONENTS sconce c)

add_executable(digit_cpp digit.cc)
target_link_libraries(digit_cpp Sconce::sconce)

add_executable(digit_static digit.c)
target_link_libraries(digit_static Sconce::sconce)

add_executable(digit_shared digit.c)
target_link_libraries(digit_shared Sconce::c)
