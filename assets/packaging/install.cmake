# What `cmake --install` installs, and the Debian packages that `cpack` makes of it.
include(CMakePackageConfigHelpers)

install(TARGETS walktop)
install(TARGETS libwalktop EXPORT walktop)
install(DIRECTORY include/walktop TYPE INCLUDE)
install(FILES assets/walktop.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES assets/completions/walktop.bash RENAME walktop
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES assets/completions/walktop.zsh RENAME _walktop
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
# Laid out as in the checkout, so that the pages find their pictures.
file(GLOB pictures CONFIGURE_DEPENDS assets/*.png assets/*.gif)
install(DIRECTORY docs TYPE DOC)
install(FILES ${pictures} DESTINATION ${CMAKE_INSTALL_DOCDIR}/assets)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/walktop)
install(EXPORT walktop NAMESPACE walktop:: FILE walktopConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(packaging/walktopConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/packaging/walktopConfigVersion.cmake DESTINATION ${package_dir})

# Relative to the file itself, since `cmake --install --prefix` and cpack choose the prefix later.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_includedir ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/walktop.pc.in packaging/walktop.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/packaging/walktop.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The walktop developers")
# walktop-rank is a package of its own, so that walktop does not bring MPI along.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME walktop)
set(CPACK_DEBIAN_RANK_PACKAGE_DEPENDS "walktop (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_RANK_DESCRIPTION
  "The program that `walktop --launcher` starts on each client, to walk a cluster
file system from many at once.")
set(CPACK_DEBIAN_MAIN_DESCRIPTION
  "walktop walks directory trees in parallel, and shows while it runs where each
worker's time goes and how many workers there should be. The package holds the
program, and libwalktop with its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(WALKTOP_PICTURES)
  set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS fonts-dejavu-core)
  set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS fonts-noto-cjk)
endif()
include(CPack)
