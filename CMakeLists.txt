cmake_minimum_required(VERSION 3.25)
project(
  opp
  VERSION 0.3.0
  DESCRIPTION "Image and signal primitives for CUDA and CPUs"
  LANGUAGES C CXX)

option(OPP_CUDA "Build the CUDA back end if nvcc is found" ON)
option(OPP_TESTS "Build the tests (needs GoogleTest)" OFF)
option(OPP_BENCHMARKS "Build the benchmarks (needs Google Benchmark)" OFF)
option(OPP_EXAMPLES "Build the demo and the examples (needs CLI11, libjpeg, libspng and libexif)" OFF)
option(OPP_PYTHON "Build the Python module (needs nanobind)" OFF)
option(OPP_WERROR "Treat warnings as errors" OFF)
set(OPP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, under the prefix")
include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Compilers.cmake)

# The build tree has the layout of an installation, so the same relative run paths serve both.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_subdirectory(src)
add_subdirectory(src/npp)
include(cmake/Install.cmake)

if(OPP_PYTHON)
  add_subdirectory(python)
endif()
if(OPP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(OPP_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(OPP_EXAMPLES)
  add_subdirectory(examples)
endif()
