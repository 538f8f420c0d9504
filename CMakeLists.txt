cmake_minimum_required(VERSION 3.25)
project(firetower VERSION 0.1.0 LANGUAGES C CXX)

option(FIRETOWER_ONEDNN "Build the compiled engine, which needs oneDNN" ON)
option(FIRETOWER_FFMPEG "Build firetower-decoder, which reads RTSP and video files with FFmpeg" ON)
option(FIRETOWER_TESTS "Build the unit tests, which need cmocka" ON)

set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Werror -Wshadow -Wno-psabi -fno-math-errno -fno-trapping-math)

set(FIRETOWER_SANITIZE "" CACHE STRING "address (with undefined behaviour), thread, or nothing")
if(FIRETOWER_SANITIZE)
  string(REPLACE address address,undefined sanitizers ${FIRETOWER_SANITIZE})
  # Instrumented code defeats the compiler's flow analysis, which then reports false positives.
  add_compile_options(-fsanitize=${sanitizers} -fno-sanitize-recover=all -g1 -O2 -Wno-error)
  add_link_options(-fsanitize=${sanitizers})
endif()

include(cmake/libtorch.cmake)
include(cmake/protobuf-c.cmake)
find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  glib-2.0>=2.80 jansson libmicrohttpd>=1.0 sqlite3>=3.51.3 libcurl>=8.4 yaml-0.1
  libjpeg libturbojpeg>=3 libpng libwebp libwebpdemux libtiff-4 libexif libxml-2.0 libssl libcrypto
  libmosquitto>=2.0 zlib)
# Their pkg-config files would ask for the headers of every codec that they use.
find_package(LibArchive REQUIRED)
find_library(LEPTONICA leptonica REQUIRED)

file(GLOB shim_sources CONFIGURE_DEPENDS shim/*.cpp)
add_library(shim STATIC ${shim_sources})
target_include_directories(shim PUBLIC shim)
target_link_libraries(shim PRIVATE libtorch OpenMP::OpenMP_CXX)

include(cmake/embed.cmake)
file(GLOB embedded RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
  migrations/*.sql openapi/openapi.yaml server/train/recipes.yaml starters/*.safetensors
  console/*.html console/*.css console/*.js console/*.svg)
embed_files(${PROJECT_BINARY_DIR}/embedded_files.c ${embedded})

file(GLOB_RECURSE server_sources CONFIGURE_DEPENDS server/*.c)
list(FILTER server_sources EXCLUDE REGEX "/server/(main[.]c|nn/compiled/|decoder/)")
add_library(server STATIC ${server_sources} ${PROJECT_BINARY_DIR}/embedded_files.c)
target_include_directories(server PUBLIC server)
target_compile_definitions(server PUBLIC _GNU_SOURCE FIRETOWER_VERSION="${PROJECT_VERSION}")
target_link_libraries(server PUBLIC
  shim PkgConfig::LIBRARIES LibArchive::LibArchive ${LEPTONICA} OpenMP::OpenMP_C m)
target_link_libraries(server PRIVATE onnx_schema)

if(FIRETOWER_ONEDNN)
  find_package(dnnl 3 CONFIG REQUIRED)
  file(GLOB compiled_sources CONFIGURE_DEPENDS server/nn/compiled/*.c)
  target_sources(server PRIVATE ${compiled_sources})
  target_compile_definitions(server PUBLIC HAVE_ONEDNN)
  target_link_libraries(server PUBLIC DNNL::dnnl)
endif()

add_executable(firetower server/main.c)
target_link_libraries(firetower PRIVATE server)
# One path for both: CMake would pad the build's with empty entries, which mean the current directory.
set_target_properties(firetower PROPERTIES INSTALL_RPATH "$ORIGIN/../lib;${TORCH_FOLDER};${PROTOBUF_C_DIRECTORY}"
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS firetower)

if(FIRETOWER_FFMPEG)
  add_subdirectory(server/decoder)
  add_dependencies(firetower firetower-decoder)
endif()

if(FIRETOWER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
