/* Class activation maps. Each gives an image of any size that covers the whole image.
 */
#pragma once

#include "models/model.h"

/* Brightness is weight, for AFN's class `class`. `square` has the model's size. */
image *compute_grad_cam(model *m, const image *square, int class, GError **error);

/* The same, times the guided gradient of each pixel. Mid-gray is none. */
image *compute_guided_grad_cam(model *m, const image *square, int class, GError **error);

/* Brightness is the first principal component of the last layer of MTL-FFDet's backbone. */
image *compute_eigen_cam(const model *m, const image *input, GError **error);
