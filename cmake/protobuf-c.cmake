# Defines the target `onnx_schema`: the C code generated from the ONNX schema, and protobuf-c.
# The compiler, the header and the library must match the generator, so all come from its prefix.
find_program(PROTOC_GEN_C protoc-gen-c HINTS ${PROJECT_SOURCE_DIR}/.env/protobuf/bin REQUIRED)
file(REAL_PATH ${PROTOC_GEN_C} generator)
cmake_path(GET generator PARENT_PATH generator_directory)
find_program(PROTOC protoc HINTS ${generator_directory} NO_CMAKE_PATH REQUIRED)
find_file(PROTOBUF_C_HEADER protobuf-c/protobuf-c.h HINTS ${generator_directory}/../include REQUIRED)
find_library(PROTOBUF_C_LIBRARY protobuf-c HINTS ${generator_directory}/../lib REQUIRED)
cmake_path(GET PROTOBUF_C_LIBRARY PARENT_PATH PROTOBUF_C_DIRECTORY)

# Generated while configuring, so that the linter finds the header without a build.
set(schema ${PROJECT_SOURCE_DIR}/server/nn/onnx/schema.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
# The prefix's other headers, such as Abseil's, must stay off the include path.
configure_file(${PROTOBUF_C_HEADER} ${generated}/protobuf-c/protobuf-c.h COPYONLY)
execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND ${PROTOC} --plugin=${generator} --c_out=${generated}
    --proto_path=${PROJECT_SOURCE_DIR}/server/nn/onnx ${schema})

add_library(onnx_schema STATIC ${generated}/schema.pb-c.c)
target_include_directories(onnx_schema PRIVATE ${generated})
set_source_files_properties(server/nn/onnx/builder.c PROPERTIES COMPILE_OPTIONS "-isystem;${generated}")
target_link_libraries(onnx_schema PUBLIC ${PROTOBUF_C_LIBRARY})
