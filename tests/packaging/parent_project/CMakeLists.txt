# Somebody else's project, which builds OPP as a part of itself.
cmake_minimum_required(VERSION 3.25)
project(parent C)

# Both ways use one build folder, so that the test compiles OPP once.
if(FETCH)
  include(FetchContent)
  FetchContent_Declare(opp SOURCE_DIR ${CHECKOUT} BINARY_DIR ${PROJECT_BINARY_DIR}/opp)
  FetchContent_MakeAvailable(opp)
else()
  add_subdirectory(${CHECKOUT} opp EXCLUDE_FROM_ALL)
endif()

add_executable(npp_resize ${CHECKOUT}/examples/npp_resize.c)
target_link_libraries(npp_resize PRIVATE opp::npp)
