#include "vision/draw.h"

#include "base/parallel.h"
#include "simd.h"

#include <math.h>

enum { GLYPH_WIDTH = 5, GLYPH_HEIGHT = 7, PIXELS_PER_STROKE = 500 };

static const guint8 palette[][3] = {{255, 214, 0}, {0, 229, 255},   {255, 105, 220},
                                    {118, 255, 3}, {179, 157, 255}, {255, 255, 255}};

/* A row is five dots, as a digit in base 32. Captions are short; a font library would dwarf them.
 */
static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz0123456789.-_ ?";
static const char glyphs[][GLYPH_HEIGHT + 1] = {
    "ehhvhhh", "uhhuhhu", "ehggghe", "uhhhhhu", "vgguggv", "vgguggg", "ehgnhhf",
    "hhhvhhh", "e44444e", "72222ic", "hikokih", "ggggggv", "hrllhhh", "hpljhhh",
    "ehhhhhe", "uhhuggg", "ehhhlid", "uhhukih", "fgge11u", "v444444", "hhhhhhe",
    "hhhhha4", "hhhllrh", "hha4ahh", "hha4444", "v1248gv", "ehjlphe", "4c4444e",
    "eh1248v", "u11e11u", "26aiv22", "vgu11he", "68guhhe", "v124888", "ehhehhe",
    "ehhf12c", "00000cc", "000v000", "000000v", "0000000", "eh12404",
};

static const guint8 *get_class_color(int class)
{
    return palette[(gsize)class % G_N_ELEMENTS(palette)];
}

static void fill_rectangle(image *canvas, int left, int top, int width, int height,
                           const guint8 *color)
{
    for (int y = MAX(top, 0); y < MIN(top + height, canvas->height); y++)
        for (int x = MAX(left, 0); x < MIN(left + width, canvas->width); x++)
            memcpy(canvas->pixels + 3 * ((gsize)y * canvas->width + x), color, 3);
}

INLINED guint8 blend_value(guint8 value, guint8 color)
{
    return (guint8)((guint16)(3 * value + 2 * color) / 5);
}

VECTORIZED static bool is_background(const guint8 *values, gsize count)
{
    guint8 differences = 0;
    for (gsize i = 0; i < count; i++)
        differences |= values[i] ^ MASK_BACKGROUND;
    return !differences;
}

void draw_mask(image *canvas, const mask *m)
{
    enum { SPAN_PIXELS = 512 };
    gsize count = (gsize)m->width * m->height;
    for (gsize first = 0; first < count; first += SPAN_PIXELS) {
        gsize end = MIN(first + SPAN_PIXELS, count);
        if (is_background(m->values + first, end - first))
            continue;
        for (gsize i = first; i < end; i++) {
            if (m->values[i] == MASK_BACKGROUND || m->values[i] == MASK_UNKNOWN)
                continue;
            const guint8 *color = get_class_color(m->values[i] - 1);
            for (int c = 0; c < 3; c++)
                canvas->pixels[3 * i + c] = blend_value(canvas->pixels[3 * i + c], color[c]);
        }
    }
}

static void draw_glyph(image *canvas, char letter, int left, int top, int stroke)
{
    const char *match = strchr(alphabet, g_ascii_tolower(letter));
    const char *rows = glyphs[match ? (gsize)(match - alphabet) : G_N_ELEMENTS(glyphs) - 1];
    for (int y = 0; y < GLYPH_HEIGHT; y++) {
        int row_bits = g_ascii_isdigit(rows[y]) ? rows[y] - '0' : rows[y] - 'a' + 10;
        for (int x = 0; x < GLYPH_WIDTH; x++)
            if (row_bits >> (GLYPH_WIDTH - 1 - x) & 1)
                fill_rectangle(canvas, left + x * stroke, top + y * stroke, stroke, stroke,
                               (guint8[3]){0});
    }
}

void draw_box(image *canvas, struct region box, int class, const char *caption)
{
    int stroke = 1 + MAX(canvas->width, canvas->height) / PIXELS_PER_STROKE;
    int left = (int)lroundf(box.x), top = (int)lroundf(box.y);
    int width = (int)lroundf(box.x + box.width) - left,
        height = (int)lroundf(box.y + box.height) - top;
    const guint8 *color = get_class_color(class);
    fill_rectangle(canvas, left, top, width, stroke, color);
    fill_rectangle(canvas, left, top + height - stroke, width, stroke, color);
    fill_rectangle(canvas, left, top, stroke, height, color);
    fill_rectangle(canvas, left + width - stroke, top, stroke, height, color);

    g_autofree char *text = g_str_to_ascii(caption, "C");
    int advance = (GLYPH_WIDTH + 1) * stroke, tag_height = (GLYPH_HEIGHT + 2) * stroke;
    int tag_width = (int)strlen(text) * advance + stroke;
    left = MAX(0, MIN(left, canvas->width - tag_width));
    top = MAX(0, top - tag_height);
    fill_rectangle(canvas, left, top, tag_width, tag_height, color);
    for (int i = 0; text[i]; i++)
        draw_glyph(canvas, text[i], left + stroke + i * advance, top + stroke, stroke);
}

enum { HEAT_WEIGHT_SCALE = 256, HEAT_BAND_ROWS = 256 };

struct heatmap_overlay {
    image *canvas;
    const image *heatmap; /* as wide as the canvas, and no taller */
    const gint16 *peaks;  /* for each byte of a row: 4 times the level at which it is brightest */
};

/* The heat is between rows `above` and `below`. 16-bit arithmetic doubles the values in a vector.
 */
VECTORIZED static void blend_heat_row(guint8 *restrict row, const guint8 *above,
                                      const guint8 *below, guint16 below_weight,
                                      const gint16 *peaks, gsize count)
{
    guint16 above_weight = HEAT_WEIGHT_SCALE - below_weight;
    for (gsize i = 0; i < count; i++) {
        guint16 sum = above[i] * above_weight + below[i] * below_weight + HEAT_WEIGHT_SCALE / 2;
        gint16 offset = (gint16)(4 * (sum / HEAT_WEIGHT_SCALE) - peaks[i]);
        gint16 color = (gint16)(383 - (gint16)ABS(offset));
        color = MAX(color, 0);
        row[i] = blend_value(row[i], (guint8)MIN(color, 255));
    }
}

static bool blend_heat_band(void *context, guint band, GError **)
{
    const struct heatmap_overlay *overlay = context;
    const image *canvas = overlay->canvas, *heatmap = overlay->heatmap;
    gsize pitch = (gsize)3 * canvas->width;
    int end = MIN(((int)band + 1) * HEAT_BAND_ROWS, canvas->height);
    for (int y = (int)band * HEAT_BAND_ROWS; y < end; y++) {
        double position = MAX(0, (y + 0.5) * heatmap->height / canvas->height - 0.5);
        int above = (int)position, below = MIN(above + 1, heatmap->height - 1);
        blend_heat_row(canvas->pixels + y * pitch, heatmap->pixels + above * pitch,
                       heatmap->pixels + below * pitch,
                       (guint16)lround((position - above) * HEAT_WEIGHT_SCALE), overlay->peaks,
                       pitch);
    }
    return true;
}

void draw_heatmap(image *canvas, const image *heatmap)
{
    g_autofree gint16 *peaks = g_new(gint16, (gsize)3 * canvas->width);
    for (int i = 0; i < 3 * canvas->width; i++)
        peaks[i] = (gint16)(255 * (3 - i % 3));
    g_autoptr(image) widened =
        image_resize(heatmap, canvas->width, MIN(heatmap->height, canvas->height));
    parallel_for((guint)(canvas->height + HEAT_BAND_ROWS - 1) / HEAT_BAND_ROWS, blend_heat_band,
                 &(struct heatmap_overlay){canvas, widened, peaks}, NULL);
}
