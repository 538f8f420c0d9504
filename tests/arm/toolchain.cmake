# Cross-compiles for aarch64 with conda-forge's compilers, against create-sysroot's libraries.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(CMAKE_SYSROOT $ENV{ARM_SYSROOT})
set(CMAKE_C_COMPILER $ENV{ARM_TOOLS}/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER $ENV{ARM_TOOLS}/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR $ENV{ARM_TOOLS}/bin/qemu-execve-aarch64 -L ${CMAKE_SYSROOT})

# These compilers do not know Debian's multiarch directories.
set(libraries ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu)
set(CMAKE_C_FLAGS_INIT "-B${libraries} -idirafter ${CMAKE_SYSROOT}/usr/include/aarch64-linux-gnu")
set(CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})
# Debian's libraries need Debian's C++ runtime, which may be newer than the compilers' own. LibTorch
# takes seconds to load under emulation, so only the programs that use it are linked with it.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,${libraries},--allow-shlib-undefined,--as-needed")

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(PKG_CONFIG_ARGN --dont-define-prefix)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)
