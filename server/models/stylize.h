/* Inference for models whose task is TASK_STYLIZE. Callable from any thread. */
#pragma once

#include "models/model.h"

/* A larger image is stylized at this size, and then enlarged. */
enum { STYLIZE_LONG_SIDE = 512 };

/* Returns `content_image`, at its own size, in the style of `style_image`. */
image *model_stylize(model *m, const image *content_image, const image *style_image,
                     GError **error);

/* Both images, stretched to `width` x `height` and normalized: [2,3,H,W]. */
tensor *stylize_create_input(scope *s, const image *content_image, const image *style_image,
                             int width, int height);
