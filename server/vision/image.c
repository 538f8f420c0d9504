#include "vision/image.h"

#include "base/memory.h"

#include <math.h>

image *image_new(int width, int height)
{
    image *rgb_image = g_new(image, 1);
    *rgb_image =
        (image){width, height, memory_allocate_pixels((gsize)width * height, 3), width, height};
    return rgb_image;
}

void image_free(image *rgb_image)
{
    if (rgb_image)
        g_free(rgb_image->pixels);
    g_free(rgb_image);
}

image *image_crop(const image *source, struct region region)
{
    float scale_x = (float)source->width / (float)source->full_width;
    float scale_y = (float)source->height / (float)source->full_height;
    image *crop = image_new(CLAMP((int)roundf(region.width * scale_x), 1, source->width),
                            CLAMP((int)roundf(region.height * scale_y), 1, source->height));
    crop->full_width = (int)region.width;
    crop->full_height = (int)region.height;
    gsize left = (gsize)MIN((int)roundf(region.x * scale_x), source->width - crop->width);
    gsize top = (gsize)MIN((int)roundf(region.y * scale_y), source->height - crop->height);
    for (gsize y = 0; y < (gsize)crop->height; y++)
        memcpy(crop->pixels + 3 * y * crop->width,
               source->pixels + 3 * ((top + y) * source->width + left), (gsize)3 * crop->width);
    return crop;
}
