find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
# A wheel for Python 3.12 or later takes the stable ABI, so the bindings keep to its functions.
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
# nanobind optimises for size, which copies each struct with a slow string instruction. Every call passes through these,
# or they loop over the images of a batch.
set_source_files_properties(
  bindings/array.cpp bindings/augmentation.cpp bindings/call.cpp bindings/colors.cpp bindings/dispatch.cpp
  bindings/elementwise.cpp bindings/frame_batches.cpp bindings/frames.cpp bindings/images.cpp bindings/options.cpp
  bindings/random_boxes.cpp bindings/statistics.cpp bindings/torch.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
include(${PROJECT_SOURCE_DIR}/cmake/Elementwise.cmake)
opp_list_elementwise_operations(${CMAKE_CURRENT_BINARY_DIR}/elementwise_operations.hpp)
set_source_files_properties(bindings/arithmetic.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(_core PRIVATE opp opp_build_options)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/opp INSTALL_RPATH "$ORIGIN/lib")

if(SKBUILD)
  # The package's folder is the prefix of a whole installation.
  install(TARGETS _core LIBRARY DESTINATION .)
  find_program(OPP_PATCHELF patchelf REQUIRED)
  install(SCRIPT ${CMAKE_CURRENT_SOURCE_DIR}/PrivateCopy.cmake)
  foreach(dependency hwy::hwy TBB::tbb)
    get_target_property(kind ${dependency} TYPE)
    if(kind STREQUAL SHARED_LIBRARY)
      install(CODE "install_private_copy(\"$<TARGET_FILE:${dependency}>\" \"$<TARGET_SONAME_FILE_NAME:${dependency}>\"
                    \"\${CMAKE_INSTALL_PREFIX}/lib/$<TARGET_FILE_NAME:opp>\" \"${OPP_PATCHELF}\" \"${CMAKE_NM}\")")
    endif()
  endforeach()
else()
  # Links make the build tree importable, with the same layout: PYTHONPATH=BUILD/python.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/opp)
  file(GLOB modules CONFIGURE_DEPENDS opp/*)
  list(FILTER modules EXCLUDE REGEX "/__pycache__$")
  foreach(path IN LISTS modules ITEMS ${PROJECT_BINARY_DIR}/lib)
    cmake_path(GET path FILENAME name)
    file(CREATE_LINK ${path} ${PROJECT_BINARY_DIR}/python/opp/${name} SYMBOLIC)
  endforeach()
endif()
