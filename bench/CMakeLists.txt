find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_executable(opp_bench ${sources})
target_link_libraries(opp_bench PRIVATE opp opp_build_options benchmark::benchmark)

if(OPP_HAS_CUDA)
  add_executable(opp_npp_bench drop_in/cases.cpp drop_in/kernels.cu drop_in/main.cpp drop_in/timer.cpp)
  target_link_libraries(opp_npp_bench PRIVATE opp::npp opp_build_options CUDA::cudart_static)
  # With a run path of the newer kind, LD_LIBRARY_PATH can put other libraries in the place of this build's.
  target_link_options(opp_npp_bench PRIVATE LINKER:--enable-new-dtags)
endif()
