# The drop-in's static archives, under NPP's names. They are made of the objects of the shared libraries.

function(add_archive target name folder)
  add_library(${target} STATIC ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE CXX
                                             ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/${folder})
  install(TARGETS ${target} ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder})
endfunction()

add_archive(opp_static opp_static opp $<TARGET_OBJECTS:opp> $<TARGET_OBJECTS:opp_npp_adapters>)
add_dependencies(opp_static opp opp_npp_adapters)

set(static_dependencies "")
foreach(dependency hwy::hwy TBB::tbb)
  get_target_property(is_imported ${dependency} IMPORTED)
  get_target_property(kind ${dependency} TYPE)
  if(is_imported)
    string(APPEND static_dependencies " \"$<TARGET_FILE:${dependency}>\"")
  elseif(kind STREQUAL STATIC_LIBRARY)
    target_sources(opp_static PRIVATE $<TARGET_OBJECTS:${dependency}>)
  else()
    # A fetched oneTBB is installed beside libopp.
    string(APPEND static_dependencies " ../../$<TARGET_FILE_NAME:${dependency}>")
  endif()
endforeach()

function(add_static_npp_release suffix major)
  # The objects call the program's own CUDA runtime, whose interface changes with its major version.
  if(OPP_HAS_CUDA AND NOT major EQUAL CUDAToolkit_VERSION_MAJOR)
    return()
  endif()
  set(folder opp/npp${suffix})
  foreach(library IN LISTS libraries)
    if(NOT library STREQUAL nppc)
      add_archive(${library}_static${suffix} ${library}_static ${folder} $<TARGET_OBJECTS:${library}_objects>)
    endif()
  endforeach()
  add_archive(opp_nppc${suffix} opp_nppc ${folder} $<TARGET_OBJECTS:nppc_objects> $<TARGET_OBJECTS:opp_npp_release${suffix}>)

  # An archive cannot name what it needs, but a linker script can, so a link line for NVIDIA's archives needs no change.
  set(script ${PROJECT_BINARY_DIR}/lib/${folder}/libnppc_static.a)
  file(GENERATE OUTPUT ${script}
       CONTENT "/* GNU ld script */\nGROUP(libopp_nppc.a ../libopp_static.a AS_NEEDED(${static_dependencies}) -lstdc++ -lm)\n")
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${folder})
endfunction()
