# It is started for each stream, so it links neither LibTorch nor the server's library.
pkg_check_modules(DECODER_LIBRARIES REQUIRED IMPORTED_TARGET
  libavformat>=63 libavcodec libavutil libswscale glib-2.0 libssl libcrypto)

file(GLOB decoder_sources CONFIGURE_DEPENDS *.c)
add_executable(firetower-decoder ${decoder_sources}
  ../base/error.c ../net/address.c ../net/certificate.c ../vision/video_protocol.c)
target_include_directories(firetower-decoder PRIVATE ..)
target_compile_definitions(firetower-decoder PRIVATE
  _GNU_SOURCE FIRETOWER_VERSION="${PROJECT_VERSION}")
target_link_libraries(firetower-decoder PRIVATE PkgConfig::DECODER_LIBRARIES ${CMAKE_DL_LIBS} m)
# FFmpeg's libraries must bind to these definitions: see network_guard.h.
target_link_options(firetower-decoder PRIVATE
  LINKER:--export-dynamic-symbol=connect,--export-dynamic-symbol=SSL_CTX_new)
set_target_properties(firetower-decoder PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH "$ORIGIN/../lib" BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS firetower-decoder)
