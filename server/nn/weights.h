/*
 * Named tensors in host memory, and the safetensors files that hold them. A set is reference-
 * counted and its tensors' data is immutable, so sets can share it. Any number of threads may read
 * a set that none is modifying.
 */
#pragma once

#include "base/json.h"
#include "nn/torch/tensors.h"

enum dtype { DTYPE_F32, DTYPE_F16, DTYPE_BF16, DTYPE_OTHER };

struct weight {
    char *name;
    struct shape shape;
    enum dtype dtype;
    GBytes *data;
};

typedef struct weights {
    GTree *by_name;   /* name -> struct weight */
    json_t *metadata; /* an object of strings */
} weights;

weights *weights_new(void);
weights *weights_ref(weights *set);
void weights_unref(weights *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(weights, weights_unref)

/* NULL if there is none. */
const struct weight *weights_find(const weights *set, const char *name);

/* The same, but a missing tensor, or one of another shape, is an error that names it. */
const struct weight *weights_require(const weights *set, const char *name, struct shape shape,
                                     GError **error);

/* Takes ownership of `values`. Replaces any tensor of that name. */
void weights_put(weights *set, const char *name, struct shape shape, float *values);

/* Shares the data of a tensor in another set. */
void weights_link(weights *set, const char *name, const struct weight *weight);

/* The same, but stored as float16. */
void weights_link_fp16(weights *set, const char *name, const struct weight *weight);

/* A new array, whatever the stored type. */
float *weight_to_floats(const struct weight *weight);

bool weight_is_finite(const struct weight *weight);

/* The result refers to `file` rather than copying it. */
weights *safetensors_read(GBytes *file, GError **error);
GBytes *safetensors_write(const weights *set);
