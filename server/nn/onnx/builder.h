/*
 * Builds an ONNX file, one node at a time. A value is identified by its name, so calls nest. The
 * builder copies its arguments and owns every name that it returns. One thread uses it at a time.
 */
#pragma once

#include "nn/weights.h"

enum onnx_type { ONNX_FLOAT = 1, ONNX_UINT8 = 2, ONNX_INT64 = 7 };

typedef struct onnx_builder onnx_builder;
typedef const char *onnx_value;

struct int_list {
    const int64_t *values;
    int count;
};

#define INTS(...)                                                                                  \
    ((struct int_list){(int64_t[]){__VA_ARGS__},                                                   \
                       (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))})

onnx_builder *onnx_builder_new(void);
void onnx_builder_free(onnx_builder *b);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(onnx_builder, onnx_builder_free)

/* `shape` lists sizes and symbols for dynamic sizes, such as "1,height,width,3". */
onnx_value onnx_add_input(onnx_builder *b, const char *name, enum onnx_type type,
                          const char *shape);
void onnx_add_output(onnx_builder *b, const char *name, enum onnx_type type, const char *shape,
                     onnx_value value);
void onnx_add_metadata(onnx_builder *b, const char *key, const char *value);

/* Appends a node of operator set 17. `inputs` ends with NULL; "" omits an optional input. */
onnx_value onnx_add_node(onnx_builder *b, const char *op_type, const onnx_value *inputs);
#define ONNX(b, op_type, ...) onnx_add_node(b, op_type, (onnx_value[]){__VA_ARGS__, NULL})

/* These set an attribute of the most recent node. */
void onnx_set_int(onnx_builder *b, const char *name, int64_t value);
void onnx_set_ints(onnx_builder *b, const char *name, struct int_list values);
void onnx_set_float(onnx_builder *b, const char *name, float value);
void onnx_set_string(onnx_builder *b, const char *name, const char *value);

/* Constants. A weight is stored once, in float32, under its own name. */
onnx_value onnx_weight(onnx_builder *b, const struct weight *weight);
onnx_value onnx_floats(onnx_builder *b, struct shape shape, const float *values);
onnx_value onnx_float(onnx_builder *b, float value);
onnx_value onnx_ints(onnx_builder *b, struct int_list values);
onnx_value onnx_int(onnx_builder *b, int64_t value);

GBytes *onnx_builder_serialize(const onnx_builder *b, const char *graph_name);
