# Answers a libtorch project's find_package(Torch) with Sconce. It lies off CMake's search path, so
# that it never hides the real one: cmake -DTorch_DIR=PREFIX/lib/sconce/torch

include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/Sconce/SconceConfig.cmake")

if(NOT TARGET torch)
  add_library(torch INTERFACE IMPORTED)
  set_target_properties(torch PROPERTIES INTERFACE_LINK_LIBRARIES Sconce::torch)
endif()

get_filename_component(TORCH_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
set(TORCH_INCLUDE_DIRS "${TORCH_INSTALL_PREFIX}/include/sconce-torch" "${TORCH_INSTALL_PREFIX}/include")
set(TORCH_LIBRARIES torch)
set(TORCH_CXX_FLAGS "")
set(TORCH_FOUND TRUE)
