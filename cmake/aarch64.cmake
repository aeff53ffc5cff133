# A toolchain for 64-bit ARM. scripts/arm-libraries fills the folder `root` of the build.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

if(NOT WEFT_ARM_ROOT)
  set(WEFT_ARM_ROOT ${CMAKE_BINARY_DIR}/root)
endif()
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES WEFT_ARM_ROOT)
set(CMAKE_FIND_ROOT_PATH ${WEFT_ARM_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${WEFT_ARM_ROOT})
set(ENV{PKG_CONFIG_LIBDIR}
  ${WEFT_ARM_ROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${WEFT_ARM_ROOT}/usr/share/pkgconfig)

set(libraries ${WEFT_ARM_ROOT}/usr/lib/aarch64-linux-gnu:${WEFT_ARM_ROOT}/lib/aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${libraries})
set(CMAKE_CROSSCOMPILING_EMULATOR
  qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=${libraries})
