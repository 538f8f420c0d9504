/* The shim as the server uses it: on the selected device, with GErrors and automatic cleanup. */
#pragma once

#include "base/error.h"
#include "shim.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(scope, scope_close)

/* Takes "auto", "cpu" or "cuda:N". Call it before any thread starts; until then it is the CPU. */
bool device_select(const char *name, GError **error);
bool device_is_gpu(void);

/* Whether bfloat16 is faster than float32 on this device. */
bool device_prefers_bfloat16(void);

scope *device_open_scope(struct scope_options options);

/* Turns a scope's failure into a GError. */
bool scope_check(const scope *s, GError **error);

/* [N,C,H,W] from host values stored as `shape`, which is [N,H,W,C]. */
tensor *t_from_channels_last(scope *s, const float *values, struct shape shape);

/* The same for RGB images. */
tensor *t_images(scope *s, const float *pixels, int count, int height, int width);

/* [N,C,H,W] -> [N,H,W,C] */
tensor *t_channels_last(scope *s, tensor *x);

gsize shape_numel(struct shape shape);
bool shape_equal(struct shape a, struct shape b);
char *shape_describe(struct shape shape);
