# Somebody else's project, which knows nothing of OPP.
cmake_minimum_required(VERSION 3.17)
project(user C)

set(CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
find_package(CUDAToolkit REQUIRED)

add_executable(npp_resize npp_resize.c)
target_link_libraries(npp_resize PRIVATE CUDA::nppig CUDA::cudart)

add_executable(npp_resize_static npp_resize.c)
target_link_libraries(npp_resize_static PRIVATE CUDA::nppig_static CUDA::cudart_static)
