add_executable(frame_to_tensor frame_to_tensor.cpp)
target_link_libraries(frame_to_tensor PRIVATE opp::opp opp_build_options)

add_executable(pipeline pipeline.cpp)
target_link_libraries(pipeline PRIVATE opp::opp opp_build_options)

add_executable(npp_resize npp_resize.c)
target_link_libraries(npp_resize PRIVATE opp::npp opp_build_options)

find_package(CLI11 CONFIG REQUIRED)
find_package(JPEG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(picture_files REQUIRED IMPORTED_TARGET libexif spng)
add_executable(opp_demo demo/demo.cpp demo/files.cpp demo/jpeg.cpp demo/pictures.cpp demo/png.cpp)
target_link_libraries(opp_demo PRIVATE opp::opp opp_build_options CLI11::CLI11 JPEG::JPEG PkgConfig::picture_files)
