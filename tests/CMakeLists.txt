pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE server PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Exposes the networks' intermediate values to the Python reference tests.
add_executable(probe reference/probe.c)
target_link_libraries(probe PRIVATE server)

# Lets the Python tests read video files. It is placed beside firetower-decoder, which it starts.
add_executable(video_probe reference/video_probe.c)
target_include_directories(video_probe PRIVATE ${PROJECT_SOURCE_DIR}/server)
# Only the archive, since loading LibTorch would take most of each run.
add_dependencies(video_probe server)
target_link_libraries(video_probe PRIVATE $<TARGET_FILE:server> PkgConfig::LIBRARIES ${LEPTONICA} m)
set_target_properties(video_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(CMAKE_CROSSCOMPILING AND FIRETOWER_ONEDNN)
  add_executable(check_kernels arm/check_kernels.c)
  target_link_libraries(check_kernels PRIVATE server)
  add_test(NAME check_kernels COMMAND check_kernels)
endif()

# These are built by `make fuzz`, `make arm` and for the thread sanitizer. Here they give the linter its flags.
file(GLOB tooling CONFIGURE_DEPENDS fuzz/*.c)
add_library(tooling OBJECT EXCLUDE_FROM_ALL ${tooling} arm/check_kernels.c sanitize/threads.c)
target_link_libraries(tooling PRIVATE server)
if(FIRETOWER_SANITIZE STREQUAL thread)
  # Linked into every program: without it, TSan reports a race in each parallel region.
  target_sources(server INTERFACE sanitize/threads.c)
endif()

# The test requests an impossible allocation, which a sanitizer would otherwise report as an error.
set_tests_properties(test_shim PROPERTIES ENVIRONMENT
  "ASAN_OPTIONS=allocator_may_return_null=1;TSAN_OPTIONS=allocator_may_return_null=1")
