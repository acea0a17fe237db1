# Somebody else's project, which knows OPP only as an installed package.
cmake_minimum_required(VERSION 3.20)
project(user C CXX)

find_package(opp 0.1 REQUIRED)

add_executable(frame_to_tensor frame_to_tensor.cpp)
target_link_libraries(frame_to_tensor PRIVATE opp::opp)

add_executable(npp_resize npp_resize.c)
target_link_libraries(npp_resize PRIVATE opp::npp)
