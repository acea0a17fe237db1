include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/opp)

install(TARGETS opp EXPORT opp LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/opp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# The drop-in has folders of its own, so that it replaces NVIDIA's libraries only for programs that ask.
install(TARGETS ${OPP_NPP_LIBRARIES} opp_npp opp_npp_headers EXPORT opp LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/opp/npp)
install(DIRECTORY src/npp/include/ ${PROJECT_BINARY_DIR}/npp/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/opp/npp)

install(EXPORT opp NAMESPACE opp:: FILE oppConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(oppConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/oppConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH prefix_from_pkgconfig /prefix/${CMAKE_INSTALL_LIBDIR}/pkgconfig /prefix)
foreach(package opp opp-npp)
  configure_file(cmake/${package}.pc.in ${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DOCDIR})
