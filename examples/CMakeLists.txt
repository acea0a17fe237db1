add_executable(frame_to_tensor frame_to_tensor.cpp)
target_link_libraries(frame_to_tensor PRIVATE opp::opp opp_build_options)

add_executable(npp_resize npp_resize.c)
target_link_libraries(npp_resize PRIVATE opp::npp opp_build_options)
