set(libraries nppc nppial nppicc nppidei nppif nppig nppim nppist nppisu nppitc npps)
include(CMakeDependentOption)
cmake_dependent_option(OPP_STATIC "Build the drop-in's static archives" ${PROJECT_IS_TOP_LEVEL} "NOT SKBUILD;NOT OPP_SANITIZE" OFF)
set(generated ${PROJECT_BINARY_DIR}/npp)

file(GLOB tables CONFIGURE_DEPENDS tables/*.toml)
file(GLOB generator CONFIGURE_DEPENDS generator/*.py)
list(TRANSFORM tables REPLACE ".*/(.+)\\.toml" "${generated}/\\1.cpp" OUTPUT_VARIABLE entry_points)
add_custom_command(
  OUTPUT ${entry_points} ${generated}/include/nppi.h
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py ${CMAKE_CURRENT_SOURCE_DIR}/tables
          ${generated} ${libraries}
  DEPENDS ${tables} ${generator} releases.json
  COMMENT "Generating NPP's headers and entry points")
add_custom_target(opp_npp_generated DEPENDS ${entry_points})

# They only forward their arguments. Higher levels take three times as long, for code of the same size.
set_source_files_properties(${entry_points} PROPERTIES COMPILE_OPTIONS -O1)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Each library takes from this archive only the adapters that it uses.
file(GLOB adapters CONFIGURE_DEPENDS adapters/*.cpp)
add_library(opp_npp_adapters STATIC ${adapters})
target_include_directories(opp_npp_adapters PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(opp_npp_adapters PUBLIC opp opp_build_options)

# The entry points are compiled once, for all releases.
foreach(library IN LISTS libraries)
  add_library(${library}_objects OBJECT)
  target_link_libraries(${library}_objects PUBLIC opp_npp_adapters)
endforeach()
foreach(table source IN ZIP_LISTS tables entry_points)
  file(STRINGS ${table} line REGEX "^library = ")
  string(REGEX MATCH "npp[a-z]+" library "${line}")
  target_sources(${library}_objects PRIVATE ${source})
endforeach()
target_sources(nppc_objects PRIVATE core.cpp)
target_sources(nppig_objects PRIVATE arrays.cpp)

# Defines opp::npp and the single libraries, such as opp::nppig, with the release's suffix after each name.
function(add_npp_release suffix major)
  add_library(opp_npp_headers${suffix} INTERFACE)
  set_target_properties(opp_npp_headers${suffix} PROPERTIES EXPORT_NAME npp_headers${suffix})
  target_include_directories(
    opp_npp_headers${suffix}
    INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${generated}/include${suffix}>
              $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/opp/npp${suffix}>)
  add_dependencies(opp_npp_headers${suffix} opp_npp_generated)

  add_library(opp_npp_release${suffix} OBJECT release.cpp)
  target_include_directories(opp_npp_release${suffix} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(opp_npp_release${suffix} PRIVATE opp_npp_headers${suffix} opp_build_options)

  add_library(opp_npp${suffix} INTERFACE)
  add_library(opp::npp${suffix} ALIAS opp_npp${suffix})
  set_target_properties(opp_npp${suffix} PROPERTIES EXPORT_NAME npp${suffix})

  foreach(library IN LISTS libraries)
    set(target ${library}${suffix})
    add_library(${target} SHARED)
    add_library(opp::${target} ALIAS ${target})
    set_target_properties(
      ${target} PROPERTIES OUTPUT_NAME ${library} SOVERSION ${major} INSTALL_RPATH "$ORIGIN;$ORIGIN/../.."
                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opp/npp${suffix})
    target_link_libraries(${target} PUBLIC opp_npp_headers${suffix} PRIVATE ${library}_objects opp_npp_release${suffix})
    target_link_options(${target} PRIVATE LINKER:--version-script=${generated}/${target}.map LINKER:-Bsymbolic
                                          LINKER:--no-undefined LINKER:--gc-sections)
    if(NOT library STREQUAL nppc)
      target_link_libraries(${target} PRIVATE nppc${suffix})
    endif()
    target_link_libraries(opp_npp${suffix} INTERFACE ${target})
  endforeach()
endfunction()

if(OPP_STATIC)
  include(StaticArchives.cmake)
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS releases.json)
file(READ releases.json releases)
string(JSON count LENGTH "${releases}")
math(EXPR last "${count} - 1")
set(folders "")
set(versions "")
set(served "")
foreach(index RANGE ${last})
  string(JSON suffix GET "${releases}" ${index} suffix)
  string(JSON version GET "${releases}" ${index} version)
  string(REGEX MATCH "^[0-9]+" major ${version})
  add_npp_release("${suffix}" ${major})
  if(OPP_STATIC)
    add_static_npp_release("${suffix}" ${major})
  endif()
  list(APPEND folders npp${suffix})
  list(APPEND versions ${version})
  string(JSON name GET "${releases}" ${index} name)
  string(JSON cuda GET "${releases}" ${index} cuda)
  list(APPEND served "${name} (CUDA ${cuda})")
endforeach()
# The last release is the newest, whose headers declare everything.
target_link_libraries(opp_npp_adapters PUBLIC opp_npp_headers${suffix})

list(JOIN served ", " served)

# What `python -m opp run` needs. The loader keeps this library apart from the program, so it cannot have sanitizers.
add_library(opp_redirect MODULE redirect.c)
set_target_properties(opp_redirect PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opp)
target_compile_definitions(opp_redirect PRIVATE _GNU_SOURCE OPP_SERVED_RELEASES="${served}")
configure_file(releases.json ${PROJECT_BINARY_DIR}/lib/opp/releases.json COPYONLY)

set(OPP_SERVED_RELEASES "${served}" PARENT_SCOPE)
set(OPP_NPP_VERSIONS ${versions} PARENT_SCOPE)
set(OPP_NPP_LIBRARIES ${libraries} PARENT_SCOPE)
set(OPP_NPP_FOLDERS ${folders} PARENT_SCOPE)
