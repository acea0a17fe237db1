find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_executable(opp_bench ${sources})
target_link_libraries(opp_bench PRIVATE opp opp_build_options benchmark::benchmark)
