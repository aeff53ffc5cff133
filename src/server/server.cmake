# `weft serve`, which is part of the program and not of the library.
set(here ${CMAKE_CURRENT_LIST_DIR})

file(GLOB assets CONFIGURE_DEPENDS ${here}/page/* ${here}/api/openapi.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
set(asset_table)
foreach(asset IN LISTS assets)
  cmake_path(GET asset FILENAME name)
  file(READ ${asset} text)
  string(APPEND asset_table "  if (name == \"${name}\") return R\"asset(${text})asset\";\n")
endforeach()
configure_file(${here}/assets.cpp.in assets.cpp @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${here}/*.cpp)
add_library(weft_server STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
target_include_directories(weft_server PUBLIC ${here} ${PROJECT_SOURCE_DIR}/src/nmt)
target_compile_definitions(weft_server PRIVATE BOOST_BEAST_USE_STD_STRING_VIEW BOOST_ASIO_NO_DEPRECATED
  # Boost 1.74 does not find Clang's coroutines by itself.
  BOOST_ASIO_HAS_CO_AWAIT BOOST_ASIO_HAS_STD_COROUTINE)
# The tables of CLD2's first library take the place of the second's, which has half the languages.
target_link_libraries(weft_server PUBLIC weft fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE Boost::headers PkgConfig::URIPARSER Threads::Threads
  -Wl,--push-state,--no-as-needed ${CLD2_TABLES} ${CLD2_LIBRARY} -Wl,--pop-state)

# Beast's headers are read once, and the page changes without them.
file(GLOB with_beast ${here}/network/*.cpp ${here}/api/multipart.cpp)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP service)
set_source_files_properties(${with_beast} PROPERTIES UNITY_GROUP network)
set_target_properties(weft_server PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_MODE GROUP)
# A request spends its time in the models, and -O2 would only lengthen the build.
target_compile_options(weft_server PRIVATE $<$<CONFIG:Release>:-O1>)
# In a unity build, GCC takes a coroutine's frame for a type that other files might see.
target_compile_options(weft_server PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
