# An ordinary libtorch project. For Sconce: cmake -DTorch_DIR=PREFIX/lib/sconce/torch
cmake_minimum_required(VERSION 3.18)
project(top_classes CXX)

find_package(Torch REQUIRED)
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} ${TORCH_CXX_FLAGS}")

add_executable(top_classes top_classes.cc)
target_link_libraries(top_classes "${TORCH_LIBRARIES}")
set_property(TARGET top_classes PROPERTY CXX_STANDARD 17)
