file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp cpu/*.cpp ops/*.cpp pipeline/*.cpp npp/kernels/*.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/Elementwise.cmake)
opp_add_elementwise_sources(cpp sources)
if(OPP_HAS_CUDA)
  file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS cuda/*.cpp cuda/*.cu ops/*.cu pipeline/*.cu npp/kernels/*.cu)
  add_custom_command(
    OUTPUT embedded_headers.cpp
    COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/pipeline/compiler/embed_headers.py ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp
            embedded_headers.d ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include
    DEPENDS pipeline/compiler/embed_headers.py ${elementwise_definitions}
    DEPFILE embedded_headers.d VERBATIM)
  list(APPEND gpu_sources embedded_headers.cpp)
  opp_add_elementwise_sources(cu gpu_sources)
else()
  list(FILTER sources EXCLUDE REGEX "/core/gpu[a-z_]*\\.cpp$|/pipeline/(compiler|fusion)/")
endif()

add_library(opp SHARED ${gpu_sources} ${sources})
add_library(opp::opp ALIAS opp)
set_target_properties(opp PROPERTIES INSTALL_RPATH "$ORIGIN")
# A wheel has no symbolic links for versions, and brings its own Highway and oneTBB.
if(NOT SKBUILD)
  set_target_properties(opp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                                       INSTALL_RPATH_USE_LINK_PATH ON)
endif()
target_compile_features(opp PUBLIC cxx_std_20)
target_include_directories(
  opp
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(opp PRIVATE OPP_HAS_CUDA=$<BOOL:${OPP_HAS_CUDA}> OPP_VERSION="${PROJECT_VERSION}")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-include;${CMAKE_CURRENT_SOURCE_DIR}/cpu/targets.hpp")
foreach(source IN LISTS sources)
  # The name under which hwy/foreach_target.h includes a file again.
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
  set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS HWY_TARGET_INCLUDE="${name}")
endforeach()
target_link_libraries(opp PRIVATE opp_build_options hwy::hwy TBB::tbb Threads::Threads)
if(OPP_HAS_CUDA)
  set_property(SOURCE core/gpu.cpp APPEND PROPERTY COMPILE_DEFINITIONS OPP_CUDA_ARCHITECTURES="${OPP_CUDA_ARCHITECTURES}")
  # Linked statically, the runtime looks for the driver only when it is first called.
  target_link_libraries(opp PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
endif()
# The library calls its own exported functions directly, and not through the loader's table.
target_link_options(opp PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined LINKER:-Bsymbolic-functions)
