# Answers a libtorch project's find_package(Torch) with Sconce. It lies off CMake's search path, so
# that it never hides the real one: cmake -DTorch_DIR=PREFIX/lib/sconce/torch

include("${CMAKE_CURRENT_LIST_DIR}/../../cmake/Sconce/SconceConfig.cmake")

get_filename_component(TORCH_INSTALL_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)

foreach(_torch_target torch torch_cpu c10)
  if(NOT TARGET ${_torch_target})
    add_library(${_torch_target} SHARED IMPORTED)
    set_target_properties(${_torch_target} PROPERTIES
      IMPORTED_LOCATION "${TORCH_INSTALL_PREFIX}/lib/lib${_torch_target}.so"
      IMPORTED_SONAME libsconce.so.0
      INTERFACE_LINK_LIBRARIES Sconce::torch)
  endif()
endforeach()

set(TORCH_INCLUDE_DIRS "${TORCH_INSTALL_PREFIX}/include")
set(TORCH_LIBRARY "${TORCH_INSTALL_PREFIX}/lib/libtorch.so")
set(C10_LIBRARY "${TORCH_INSTALL_PREFIX}/lib/libc10.so")
set(TORCH_LIBRARIES torch)
set(TORCH_CXX_FLAGS "")
set(TORCH_FOUND TRUE)
