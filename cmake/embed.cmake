# embed_files(<output.c> <path>...) writes the table that server/base/embedded.h declares.
# The assembler reads the files itself, so even the starters take no time to compile.
function(embed_files output)
  set(paths ${ARGN})
  list(SORT paths)
  set(source "#include \"base/embedded.h\"\n")
  foreach(path IN LISTS paths)
    string(MAKE_C_IDENTIFIER "embedded_${path}" name)
    string(APPEND source
      "__asm__(\".section .rodata\\n.balign 64\\n${name}: .incbin \\\"${PROJECT_SOURCE_DIR}/${path}\\\"\\n"
      "${name}_end:\\n.previous\");\n"
      "extern const char ${name}[], ${name}_end[];\n")
    string(APPEND table "    {\"${path}\", ${name}, ${name}_end},\n")
  endforeach()
  string(APPEND source "const struct embedded_file embedded_files[] = {\n${table}    {0},\n};\n")
  file(CONFIGURE OUTPUT ${output} CONTENT "${source}" @ONLY)
  list(TRANSFORM paths PREPEND "${PROJECT_SOURCE_DIR}/")
  set_source_files_properties(${output} PROPERTIES OBJECT_DEPENDS "${paths}")
endfunction()
