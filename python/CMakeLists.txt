# The package's folder is a whole installation: bin/ and lib/ lie beside its Python files.
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  weft_report_missing(python3-dev)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(built ${CMAKE_CURRENT_BINARY_DIR}/weft)
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
if(SKBUILD_SABI_VERSION)
  # nanobind's own code needs a later stable ABI than 3.10's, so a wheel takes it from another package.
  nanobind_add_module(weft_python NB_SUPPRESS_WARNINGS BACKEND_MODULE nanobind_backend ${sources})
else()
  nanobind_add_module(weft_python NB_SUPPRESS_WARNINGS ${sources})
  set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
target_link_libraries(weft_python PRIVATE weft)
set_target_properties(weft_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${built}
  INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR} UNITY_BUILD ${WEFT_UNITY})

add_custom_command(OUTPUT ${built}/_native/__init__.pyi DEPENDS weft_python VERBATIM
  COMMAND ${Python_EXECUTABLE} -m nanobind.stubgen -q -i ${CMAKE_CURRENT_BINARY_DIR} -m weft._native -r)
add_custom_target(python_stubs ALL DEPENDS ${built}/_native/__init__.pyi)

install(TARGETS weft_python DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY weft/ ${built}/_native DESTINATION . COMPONENT python EXCLUDE_FROM_ALL
  PATTERN __pycache__ EXCLUDE)

# auditwheel copies libraries into the manylinux wheel, but not their licences.
if(WEFT_WHEEL_LIBRARIES)
  file(GLOB nanobind_licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
  set(licences DESTINATION ${CMAKE_INSTALL_DOCDIR}/bundled COMPONENT python EXCLUDE_FROM_ALL)
  install(DIRECTORY ${WEFT_WHEEL_LIBRARIES}/licences/ ${licences})
  install(FILES "${nanobind_licence}" RENAME nanobind ${licences})
endif()

# For the tests and the benchmark: site/weft is the package as pip installs it, less the C++ headers.
set(install ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${PROJECT_BINARY_DIR}/site/weft)
add_custom_target(python_package
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/site
  COMMAND ${install} --component runtime > /dev/null
  COMMAND ${install} --component python > /dev/null)
add_dependencies(python_package weft_all python_stubs)
