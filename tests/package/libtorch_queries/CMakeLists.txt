# What the builds of libtorch programs read from its package.
cmake_minimum_required(VERSION 3.18)
project(queries CXX)

find_package(Torch 1.13 REQUIRED)
if(NOT Torch_VERSION VERSION_EQUAL 2.10)
  message(FATAL_ERROR "Torch_VERSION is ${Torch_VERSION}")
endif()

set(paths "${TORCH_LIBRARY}" "${TORCH_INSTALL_PREFIX}/include/torch/script.h")
foreach(target torch torch_cpu c10)
  get_target_property(location ${target} LOCATION)
  list(APPEND paths "${location}")
endforeach()
foreach(path IN LISTS paths)
  if(NOT EXISTS "${path}")
    message(FATAL_ERROR "'${path}' does not exist")
  endif()
endforeach()
