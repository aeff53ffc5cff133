weft_layer(nn)
weft_layer(nmt LIBRARIES
  fmt::fmt spdlog::spdlog PkgConfig::SENTENCEPIECE PkgConfig::UTF8PROC PkgConfig::YAML
  PkgConfig::ICU PkgConfig::ONIGURUMA PkgConfig::ARCHIVE PkgConfig::ZIP PkgConfig::ZSTD
  PkgConfig::EXPAT PkgConfig::GUMBO PkgConfig::MD4C ZLIB::ZLIB nlohmann_json::nlohmann_json)
target_link_libraries(weft_nmt PRIVATE CLI11::CLI11)
target_include_directories(weft_nmt PRIVATE nmt)
set_source_files_properties(nmt/options/options.cpp PROPERTIES
  COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}")
# Flags are read once, and optimizing CLI11 triples the time that this file takes to compile.
set_source_files_properties(nmt/options/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

include(server/server.cmake)

add_executable(weft_cli cli/main.cpp cli/signals.cpp)
target_link_libraries(weft_cli PRIVATE weft weft_server Threads::Threads)
add_dependencies(weft_all weft_cli)
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft)
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET weft_cli POST_BUILD BYPRODUCTS weft.1 weft.bash
    COMMAND weft_cli --manual > weft.1 COMMAND weft_cli --completion > weft.bash)
endif()
