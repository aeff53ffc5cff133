# The components are runtime and development, and on request bundle and python.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)
install(TARGETS weft EXPORT weft LIBRARY COMPONENT runtime NAMELINK_COMPONENT development)
install(FILES LICENSE TYPE DOC COMPONENT runtime)
install(DIRECTORY include/weft TYPE INCLUDE)
install(EXPORT weft NAMESPACE weft:: FILE weftConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/weftConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/weft.pc.in weft.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Unlike a RUNPATH, an RPATH also holds for what the bundled libraries need themselves.
set_target_properties(weft PROPERTIES INSTALL_RPATH $ORIGIN/weft)
target_link_options(weft PRIVATE -Wl,--disable-new-dtags)
install(CODE "
  set(library \"$<TARGET_FILE:weft>\")
  set(program $<$<BOOL:${WEFT_TOOLKIT}>:\"${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/weft\">)
  set(libraries ${CMAKE_INSTALL_LIBDIR}/weft)
  set(licences ${CMAKE_INSTALL_DOCDIR}/bundled)
  include(\"${CMAKE_CURRENT_LIST_DIR}/bundle.cmake\")" COMPONENT bundle EXCLUDE_FROM_ALL)

if(WEFT_TOOLKIT)
  file(RELATIVE_PATH libraries_from_programs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(weft_cli PROPERTIES INSTALL_RPATH
    "$ORIGIN/${libraries_from_programs};$ORIGIN/${libraries_from_programs}/weft")
  target_link_options(weft_cli PRIVATE -Wl,--disable-new-dtags)
  install(TARGETS weft_cli COMPONENT runtime)
endif()
if(WEFT_TOOLKIT AND NOT CMAKE_CROSSCOMPILING)
  install(FILES ${PROJECT_BINARY_DIR}/src/weft.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT runtime)
  install(FILES ${PROJECT_BINARY_DIR}/src/weft.bash RENAME weft
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT runtime)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The weft developers")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "An engine for expression graphs and automatic differentiation, and the program\nweft, which trains and runs translation models with Marian's options and files.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
