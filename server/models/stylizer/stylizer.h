/* AdaIN style transfer (Huang and Belongie, 2017), which generates AFN's second domain. */
#pragma once

#include "models/architecture.h"

/* The graph's input is N content images, then N style images. */
extern const struct architecture stylizer_architecture;
