add_library(weft SHARED)
add_library(weft::weft ALIAS weft)
add_dependencies(weft_all weft)
target_include_directories(weft PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(weft PUBLIC cxx_std_20)
target_link_options(weft PRIVATE -Wl,-Bsymbolic-functions)
set_target_properties(weft PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# weft_layer(NAME [ENGINE] [LIBRARIES ...]) compiles the folder NAME into the library.
# Only ENGINE layers see the engine's internal headers; the rest have the public API alone.
function(weft_layer name)
  cmake_parse_arguments(LAYER ENGINE "" LIBRARIES ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(weft_${name} OBJECT ${sources})
  target_include_directories(weft_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  if(LAYER_ENGINE)
    target_include_directories(weft_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  endif()
  target_compile_options(weft_${name} PRIVATE -fno-semantic-interposition)
  # Most of the time that a short file takes to compile goes to the standard headers.
  set_target_properties(weft_${name} PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_BATCH_SIZE 10)
  target_link_libraries(weft_${name} PRIVATE ${LAYER_LIBRARIES})
  target_sources(weft PRIVATE $<TARGET_OBJECTS:weft_${name}>)
  target_link_libraries(weft PRIVATE ${LAYER_LIBRARIES})
endfunction()

find_package(nlohmann_json REQUIRED)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)  # its CMake package is broken in Debian 12

weft_layer(core ENGINE LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
weft_layer(team ENGINE)
weft_layer(backend ENGINE)
weft_layer(ir ENGINE)
weft_layer(exec ENGINE)
weft_layer(io ENGINE LIBRARIES PkgConfig::ZIP nlohmann_json::nlohmann_json)
weft_layer(graph ENGINE)

# No contraction: a fused multiply-add stands only where a kernel asks for one, so that a value
# does not depend on which loop computed it.
set(kernel_options -ffp-contract=off -fno-math-errno -Wno-psabi)
set(avx2 -mavx2 -mfma -mf16c)
set(avx512 ${avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
set(avx512vnni ${avx512} -mavx512vnni)
set(avx512bf16 ${avx512vnni} -mavx512bf16)
foreach(target portable avx2 avx512 avx512vnni avx512bf16)
  set(options ${kernel_options} ${${target}})
  set_source_files_properties(backend/cpu/target_${target}.cpp PROPERTIES COMPILE_OPTIONS "${options}")
endforeach()

if(WEFT_TOOLKIT)
  include(toolkit.cmake)
endif()
