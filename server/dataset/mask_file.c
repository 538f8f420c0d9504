#include "dataset/mask_file.h"

/* With one class, values below this are indices, and values from it up are brightness. */
enum { MIN_LIGHT_VALUE = 32 };
enum { VOC_VOID_COLOR = 0xE0E0C0 };

/* Antialiased edges leave a few pixels of no listed color. */
static const double MAX_UNLISTED_FRACTION = 0.02;

static guint32 get_color(const image *rgb_image, gsize index)
{
    const guint8 *pixel = rgb_image->pixels + 3 * index;
    return (guint32)pixel[0] << 16 | (guint32)pixel[1] << 8 | pixel[2];
}

static bool is_gray(guint32 color)
{
    return color == (color & 0xFF) * 0x010101;
}

static int find_color(const guint32 *colors, guint count, guint32 color)
{
    for (guint i = 0; i < count; i++)
        if (colors[i] == color)
            return (int)i;
    return -1;
}

bool has_mask_colors(const image *rgb_image)
{
    enum { MAX_COLORS = 32 };
    guint32 colors[MAX_COLORS];
    guint count = 0;
    bool is_grayscale = true;
    for (gsize i = 0; i < (gsize)rgb_image->width * rgb_image->height; i++) {
        guint32 color = get_color(rgb_image, i);
        if (find_color(colors, count, color) >= 0)
            continue;
        if (count == MAX_COLORS)
            return false;
        colors[count++] = color;
        is_grayscale &= is_gray(color);
    }
    return count > 1 && (is_grayscale || find_color(colors, count, 0) >= 0);
}

/* `colors` is indexed by mask value. */
static mask *map_colors(const image *rgb_image, const guint32 *colors, guint count, GError **error)
{
    g_autoptr(mask) m = mask_new(rgb_image->width, rgb_image->height, MASK_UNKNOWN);
    gsize area = (gsize)m->width * m->height;
    gsize unlisted_count = 0;
    gsize class_pixel_count = 0;
    guint32 unlisted_color = 0;
    for (gsize i = 0; i < area; i++) {
        guint32 color = get_color(rgb_image, i);
        int value = find_color(colors, count, color);
        if (value >= 0) {
            m->values[i] = (guint8)value;
            class_pixel_count += value > 0;
        } else if (color != VOC_VOID_COLOR) {
            unlisted_count++;
            unlisted_color = color;
        }
    }
    if ((double)unlisted_count > MAX_UNLISTED_FRACTION * (double)area ||
        unlisted_count > class_pixel_count)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "the mask has the color %u,%u,%u, which no class has; list each class in "
                         "labelmap.txt, as in fire:255,0,0::",
                         unlisted_color >> 16, unlisted_color >> 8 & 0xFF, unlisted_color & 0xFF);
    return g_steal_pointer(&m);
}

/* The VOC devkit's color map spreads an index's bits over R, G and B, from the high bit down. */
static guint32 get_voc_color(guint index)
{
    guint32 color = 0;
    for (int bit = 7; index; bit--, index >>= 3)
        color |=
            (index & 1) << (16 + bit) | (index >> 1 & 1) << (8 + bit) | (index >> 2 & 1) << bit;
    return color;
}

static mask *map_voc_colors(const image *rgb_image, int class_count, GError **error)
{
    guint32 colors[MASK_UNKNOWN];
    for (int value = 0; value <= class_count; value++)
        colors[value] = get_voc_color((guint)value);
    return map_colors(rgb_image, colors, (guint)class_count + 1, error);
}

/* Whether every pixel is gray; or, with `allow_hue`, black or a shade of one primary mix. */
static bool is_monochrome(const image *rgb_image, bool allow_hue)
{
    guint channels_seen = allow_hue ? 0 : 0x7;
    for (gsize i = 0; i < (gsize)rgb_image->width * rgb_image->height; i++) {
        const guint8 *pixel = rgb_image->pixels + 3 * i;
        guint channels = (pixel[0] > 0) | (pixel[1] > 0) << 1 | (pixel[2] > 0) << 2;
        channels_seen = channels_seen ? channels_seen : channels;
        if (allow_hue ? channels && channels != channels_seen : !is_gray(get_color(rgb_image, i)))
            return false;
    }
    return true;
}

struct histogram {
    bool has_value[G_MAXUINT8 + 1];
    int middle_count; /* of distinct values other than 0 and 255 */
    int max_middle;
};

static struct histogram compute_histogram(const mask *m)
{
    struct histogram histogram = {0};
    for (gsize i = 0; i < (gsize)m->width * m->height; i++)
        histogram.has_value[m->values[i]] = true;
    for (int value = 1; value < MASK_UNKNOWN; value++) {
        if (histogram.has_value[value]) {
            histogram.middle_count++;
            histogram.max_middle = value;
        }
    }
    return histogram;
}

/* Sets values above `threshold` to the one class, except 255 if `keep_unknown`. */
static void binarize(mask *m, int threshold, bool keep_unknown)
{
    for (gsize i = 0; i < (gsize)m->width * m->height; i++)
        if (!keep_unknown || m->values[i] != MASK_UNKNOWN)
            m->values[i] = m->values[i] > threshold;
}

static bool map_values(mask *m, struct mask_encoding encoding, struct mask_summary *summary,
                       GError **error)
{
    enum { MIN_SOFT_EDGE_VALUES = 3 };
    struct histogram histogram = compute_histogram(m);
    bool has_white = histogram.has_value[MASK_UNKNOWN];
    bool has_one_class = encoding.class_count == 1;
    if (histogram.middle_count == 0) {
        summary->is_black_and_white = has_white;
        if (has_one_class && !encoding.white_is_unknown)
            binarize(m, 0, false);
        return true;
    }
    bool is_dim = histogram.max_middle < MIN_LIGHT_VALUE;
    bool is_object_index = has_one_class && is_dim && histogram.middle_count == 1;
    if (histogram.max_middle <= encoding.class_count || is_object_index) {
        summary->max_index = (guint8)histogram.max_middle;
        summary->has_unknown = has_white;
        if (is_object_index)
            binarize(m, 0, true);
        return true;
    }
    /* Two or three distinct light values are more likely classes than an antialiased edge. */
    bool is_light_on_dark = histogram.middle_count >= MIN_SOFT_EDGE_VALUES ||
                            (histogram.middle_count == 1 && !has_white);
    if (!has_one_class || is_dim || !is_light_on_dark)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the mask has the value %d, but with %d named classes, values go from 0 to %d",
                    histogram.max_middle, encoding.class_count, encoding.class_count);
    binarize(m, (has_white ? MASK_UNKNOWN : histogram.max_middle) / 2, false);
    return true;
}

mask *decode_mask_file(GBytes *file, struct mask_encoding encoding, struct mask_summary *summary,
                       GError **error)
{
    enum { COLOR_TYPE_OFFSET = 25, COLOR_TYPE_HAS_COLOR = 2, COLOR_TYPE_PALETTE = 3 };
    *summary = (struct mask_summary){0};
    gsize size = 0;
    const guint8 *data = g_bytes_get_data(file, &size);
    if (g_strcmp0(image_media_type(file), "image/png") != 0 || size <= COLOR_TYPE_OFFSET)
        return fail_null(error, ERROR_UNSUPPORTED, "a mask must be a PNG");
    int color_type = data[COLOR_TYPE_OFFSET];
    bool is_rgb = color_type & COLOR_TYPE_HAS_COLOR && color_type != COLOR_TYPE_PALETTE;
    if (is_rgb || encoding.colors) {
        g_autoptr(image) rgb_image = image_decode(file, (struct resolution){0}, error);
        if (!rgb_image)
            return NULL;
        g_autoptr(GError) color_error = NULL;
        mask *m = encoding.colors ? map_colors(rgb_image, (const guint32 *)encoding.colors->data,
                                               encoding.colors->len, &color_error)
                                  : NULL;
        if (m)
            return m;
        /* Gray pixels are values, even in a dataset that lists colors. */
        bool allow_hue = !encoding.colors && encoding.class_count == 1;
        bool holds_values = is_monochrome(rgb_image, allow_hue);
        if (!holds_values && !encoding.colors)
            return map_voc_colors(rgb_image, encoding.class_count, error);
        if (!holds_values) {
            g_propagate_error(error, g_steal_pointer(&color_error));
            return NULL;
        }
    }
    g_autoptr(mask) m = mask_decode_png(file, error);
    return m && map_values(m, encoding, summary, error) ? g_steal_pointer(&m) : NULL;
}
