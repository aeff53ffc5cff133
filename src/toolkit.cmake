find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(ICU REQUIRED IMPORTED_TARGET icu-uc)
pkg_check_modules(SENTENCEPIECE REQUIRED IMPORTED_TARGET sentencepiece)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp)  # its CMake target changed name in 0.8

weft_layer(nn)
weft_layer(optim)
weft_layer(nmt LIBRARIES
  fmt::fmt spdlog::spdlog PkgConfig::SENTENCEPIECE PkgConfig::UTF8PROC PkgConfig::YAML
  PkgConfig::ICU PkgConfig::ZIP PkgConfig::ZSTD ZLIB::ZLIB nlohmann_json::nlohmann_json)
target_link_libraries(weft_nmt PRIVATE CLI11::CLI11)
target_include_directories(weft_nmt PRIVATE nmt)
set_source_files_properties(nmt/options/options.cpp PROPERTIES
  COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}")
# Flags are read once, and optimizing CLI11 triples the time that this file takes to compile.
set_source_files_properties(nmt/options/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(weft_cli cli/main.cpp)
target_link_libraries(weft_cli PRIVATE weft)
add_dependencies(weft_all weft_cli)
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft)
