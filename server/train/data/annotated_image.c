#include "train/data/annotated_image.h"

#include "models/model.h"
#include "simd.h"

#include <math.h>

/* A box with a smaller visible fraction, or a shorter side in pixels, is dropped. */
static const float MIN_VISIBLE_FRACTION = 0.1F, MIN_BOX_SIDE = 2;

struct annotated_image annotated_image_new(int width, int height, bool with_boxes, bool with_mask)
{
    struct annotated_image annotated = {
        image_new(width, height),
        with_mask ? mask_new(width, height, MASK_BACKGROUND) : NULL,
        with_boxes ? g_array_new(FALSE, FALSE, sizeof(struct labeled_box)) : NULL,
    };
    memset(annotated.image->pixels, PADDING_GRAY, (gsize)width * height * 3);
    return annotated;
}

void annotated_image_clear(struct annotated_image *annotated)
{
    g_clear_pointer(&annotated->image, image_free);
    g_clear_pointer(&annotated->mask, mask_free);
    g_clear_pointer(&annotated->boxes, g_array_unref);
}

static void paste_clipped(struct annotated_image *canvas, const struct annotated_image *source,
                          struct box target, struct box bounds, float min_visible_fraction)
{
    struct box visible = box_clip((struct box){ceilf(target.x_min), ceilf(target.y_min),
                                               floorf(target.x_max), floorf(target.y_max)},
                                  bounds);
    int width = (int)box_width(visible), height = (int)box_height(visible);
    if (width < 1 || height < 1)
        return;
    float scale_x = box_width(target) / (float)source->image->width;
    float scale_y = box_height(target) / (float)source->image->height;
    struct region region = {(visible.x_min - target.x_min) / scale_x,
                            (visible.y_min - target.y_min) / scale_y, (float)width / scale_x,
                            (float)height / scale_y};
    int pitch = canvas->image->width;
    gsize offset = (gsize)visible.y_min * pitch + (gsize)visible.x_min;
    image_resample(source->image, region, canvas->image->pixels + 3 * offset, pitch, width, height);

    if (canvas->mask && source->mask)
        mask_resample(source->mask, region, canvas->mask->values + offset, pitch, width, height);
    for (gsize y = 0; canvas->mask && !source->mask && y < (gsize)height; y++)
        memset(canvas->mask->values + offset + y * pitch, MASK_UNKNOWN, (gsize)width);

    for (guint i = 0; canvas->boxes && i < source->boxes->len; i++) {
        struct labeled_box item = g_array_index(source->boxes, struct labeled_box, i);
        struct box unclipped =
            box_translate(box_scale(item.box, scale_x, scale_y), target.x_min, target.y_min);
        item.box = box_clip(unclipped, visible);
        if (MIN(box_width(item.box), box_height(item.box)) >= MIN_BOX_SIDE &&
            box_area(item.box) >= min_visible_fraction * box_area(unclipped))
            g_array_append_val(canvas->boxes, item);
    }
}

void annotated_image_paste(struct annotated_image *canvas, const struct annotated_image *source,
                           struct box target, struct box bounds)
{
    paste_clipped(canvas, source, target, bounds, MIN_VISIBLE_FRACTION);
}

struct annotated_image annotated_image_swap_diagonals(const struct annotated_image *source, int x,
                                                      int y)
{
    int width = source->image->width, height = source->image->height;
    struct annotated_image swapped =
        annotated_image_new(width, height, source->boxes, source->mask);
    struct box all = {0, 0, (float)width, (float)height};
    for (int part = 0; part < 4; part++)
        paste_clipped(&swapped, source,
                      box_translate(all, (float)(part & 1 ? width - x : -x),
                                    (float)(part & 2 ? height - y : -y)),
                      all, 0);
    return swapped;
}

static inline void flip_pixels(guint8 *pixels, int width, int height, int depth, bool left_right,
                               bool top_bottom)
{
    g_autofree guint8 *before = g_memdup2(pixels, (gsize)width * height * depth);
    for (gsize y = 0; y < (gsize)height; y++) {
        const guint8 *row = before + (top_bottom ? height - 1 - y : y) * width * depth;
        for (gsize x = 0; x < (gsize)width; x++, pixels += depth)
            memcpy(pixels, row + (left_right ? width - 1 - x : x) * depth, (gsize)depth);
    }
}

void annotated_image_flip(struct annotated_image *annotated, bool left_right, bool top_bottom)
{
    if (!left_right && !top_bottom)
        return;
    int width = annotated->image->width, height = annotated->image->height;
    flip_pixels(annotated->image->pixels, width, height, 3, left_right, top_bottom);
    if (annotated->mask)
        flip_pixels(annotated->mask->values, width, height, 1, left_right, top_bottom);
    for (guint i = 0; annotated->boxes && i < annotated->boxes->len; i++) {
        struct box *box = &g_array_index(annotated->boxes, struct labeled_box, i).box;
        if (left_right)
            *box = box_translate(*box, (float)width - box->x_min - box->x_max, 0);
        if (top_bottom)
            *box = box_translate(*box, 0, (float)height - box->y_min - box->y_max);
    }
}

/* A vector of pixels, one color to each argument. Hue is in sixths of a turn. */
INLINED void shift_hsv(f32x8 rgb[3], float hue_shift, float saturation_gain, float value_gain)
{
    f32x8 r = rgb[0], g = rgb[1], b = rgb[2];
    f32x8 value = f32x8_max(r, f32x8_max(g, b));
    f32x8 chroma = value + f32x8_max(-r, f32x8_max(-g, -b));
    f32x8 by_blue = f32x8_select(value == g, b - r + 2 * chroma, r - g + 4 * chroma);
    f32x8 hue = f32x8_select(value == r, g - b, by_blue) / (chroma + 1e-6F) + (hue_shift + 6);
    f32x8 saturation = f32x8_clamp(chroma / (value + 1e-6F) * saturation_gain, 0, 1);
    value = f32x8_clamp(value * value_gain, 0, 255);
    for (int c = 0; c < 3; c++) {
        f32x8 sector = hue + (float)(5 - 2 * c);
        sector -=
            6 * __builtin_convertvector(__builtin_convertvector(sector * (1.0F / 6), i32x8), f32x8);
        f32x8 depth = f32x8_clamp(f32x8_select(sector < 2, sector, 4 - sector), 0, 1);
        rgb[c] = value * (1 - saturation * depth) + 0.5F;
    }
}

VECTORIZED static void shift_pixels(guint8 *pixels, gsize count, float hue, float saturation,
                                    float value)
{
    enum { BLOCK = 32 * LANES };
    float planes[3][BLOCK] = {0};
    for (gsize length; count > 0; count -= length, pixels += 3 * length) {
        length = MIN(count, BLOCK);
        for (gsize i = 0; i < length; i++)
            for (int c = 0; c < 3; c++)
                planes[c][i] = pixels[3 * i + c];
        for (gsize i = 0; i < length; i += LANES) {
            f32x8 rgb[3];
            for (int c = 0; c < 3; c++)
                rgb[c] = *(f32x8 *)&planes[c][i];
            shift_hsv(rgb, hue, saturation, value);
            for (int c = 0; c < 3; c++)
                *(f32x8 *)&planes[c][i] = rgb[c];
        }
        for (gsize i = 0; i < length; i++)
            for (int c = 0; c < 3; c++)
                pixels[3 * i + c] = (guint8)(int)planes[c][i];
    }
}

void annotated_image_shift_colors(struct annotated_image *annotated, float hue, float saturation,
                                  float value)
{
    shift_pixels(annotated->image->pixels,
                 (gsize)annotated->image->width * annotated->image->height, 6 * hue, saturation,
                 value);
}

void annotated_image_to_grayscale(struct annotated_image *annotated)
{
    guint8 *rgb = annotated->image->pixels;
    for (int i = 0; i < annotated->image->width * annotated->image->height; i++, rgb += 3)
        memset(rgb, (299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000, 3);
}
