set(libraries nppc nppial nppicc nppidei nppif nppig nppim nppist nppisu nppitc npps)
set(OPP_NPP_LIBRARIES ${libraries} PARENT_SCOPE)
set(generated ${PROJECT_BINARY_DIR}/npp)

file(GLOB generator_inputs CONFIGURE_DEPENDS generator/*.py tables/*.toml)
list(TRANSFORM libraries REPLACE ".+" "${generated}/\\0.cpp" OUTPUT_VARIABLE entry_points)
add_custom_command(
  OUTPUT ${entry_points} ${generated}/include/nppi.h
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py ${CMAKE_CURRENT_SOURCE_DIR}/tables
          ${generated} ${libraries}
  DEPENDS ${generator_inputs}
  COMMENT "Generating NPP's headers and entry points")
add_custom_target(opp_npp_generated DEPENDS ${entry_points})

# They only forward their arguments. Higher levels take three times as long, for code of the same size.
set_source_files_properties(${entry_points} PROPERTIES COMPILE_OPTIONS -O1)

add_library(opp_npp_headers INTERFACE)
target_include_directories(
  opp_npp_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${generated}/include>
                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/opp/npp>)
add_dependencies(opp_npp_headers opp_npp_generated)

# Each library takes from this archive only the adapters that it uses.
file(GLOB adapters CONFIGURE_DEPENDS adapters/*.cpp)
add_library(opp_npp_adapters STATIC ${adapters})
set_target_properties(opp_npp_adapters PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(opp_npp_adapters PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(opp_npp_adapters PUBLIC opp opp_npp_headers opp_build_options)

add_library(opp_npp INTERFACE)
add_library(opp::npp ALIAS opp_npp)
set_target_properties(opp_npp PROPERTIES EXPORT_NAME npp)
set_target_properties(opp_npp_headers PROPERTIES EXPORT_NAME npp_headers)

foreach(library IN LISTS libraries)
  add_library(${library} SHARED ${generated}/${library}.cpp)
  add_library(opp::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES SOVERSION 13 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opp/npp
                                              INSTALL_RPATH "$ORIGIN;$ORIGIN/../..")
  target_link_libraries(${library} PUBLIC opp_npp_headers PRIVATE opp_npp_adapters)
  target_link_options(${library} PRIVATE LINKER:--version-script=${generated}/${library}.map LINKER:-Bsymbolic
                                         LINKER:--no-undefined)
  if(NOT library STREQUAL nppc)
    target_link_libraries(${library} PRIVATE nppc)
  endif()
  target_link_libraries(opp_npp INTERFACE ${library})
endforeach()
target_sources(nppc PRIVATE core.cpp)
target_sources(nppig PRIVATE arrays.cpp)
