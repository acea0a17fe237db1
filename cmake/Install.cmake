include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/opp)
file(RELATIVE_PATH prefix_from_pkgconfig /prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig /prefix)

install(TARGETS opp EXPORT opp LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/opp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# The drop-in has folders of its own, so that it replaces NVIDIA's libraries only for programs that ask.
foreach(folder IN LISTS OPP_NPP_FOLDERS)
  string(REGEX REPLACE "^npp" "" suffix ${folder})
  set(targets ${OPP_NPP_LIBRARIES} opp_npp opp_npp_headers)
  list(TRANSFORM targets APPEND "${suffix}")
  install(TARGETS ${targets} EXPORT opp LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/opp/${folder})
  install(DIRECTORY src/npp/include/ ${PROJECT_BINARY_DIR}/npp/include${suffix}/
          DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/opp/${folder})
  configure_file(cmake/opp-npp.pc.in opp-${folder}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/opp-${folder}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

install(TARGETS opp_redirect LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/opp)
install(FILES src/npp/releases.json DESTINATION ${CMAKE_INSTALL_LIBDIR}/opp)

file(RELATIVE_PATH prefix_from_package /prefix/${package_dir} /prefix)
configure_file(cmake/ReplaceNpp.cmake.in ReplaceNpp.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ReplaceNpp.cmake DESTINATION ${package_dir})

install(EXPORT opp NAMESPACE opp:: FILE oppConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(oppConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/oppConfigVersion.cmake DESTINATION ${package_dir})

configure_file(cmake/opp.pc.in opp.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/opp.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DOCDIR})
