#include "events/alert_image.h"

#include "cameras/observation.h"
#include "store/summaries.h"
#include "vision/draw.h"

#include <math.h>

enum { OUTPUT_WIDTH = 960, OUTPUT_HEIGHT = 720, INSET_DIVISOR = 4, BOX_MARGIN = 6 };

/* The crop spans this many box sizes, and at least this many pixels, to show the surroundings. */
constexpr float CONTEXT_FACTOR = 3;
constexpr float MIN_CROP_WIDTH = 240;
constexpr float ASPECT_RATIO = (float)OUTPUT_WIDTH / OUTPUT_HEIGHT;

/* In the frame's pixels: centered on the box as far as the frame's edges allow. */
static struct region choose_crop(const struct observation *observation)
{
    struct box box = observation->box;
    float frame_width = (float)observation->width, frame_height = (float)observation->height;
    float span = CONTEXT_FACTOR * fmaxf(box_width(box), box_height(box) * ASPECT_RATIO);
    span = fmaxf(span, MIN_CROP_WIDTH);
    float width = fminf(span, frame_width), height = fminf(span / ASPECT_RATIO, frame_height);
    float x = (box.x_min + box.x_max - width) / 2, y = (box.y_min + box.y_max - height) / 2;
    return (struct region){CLAMP(x, 0, frame_width - width), CLAMP(y, 0, frame_height - height),
                           width, height};
}

static struct region scale_region(struct region region, float scale_x, float scale_y)
{
    return (struct region){region.x * scale_x, region.y * scale_y, region.width * scale_x,
                           region.height * scale_y};
}

/* The scale at which `width` x `height` just fits the output. */
static float get_fit_scale(float width, float height)
{
    return fminf(OUTPUT_WIDTH / width, OUTPUT_HEIGHT / height);
}

/* Draws the whole frame, with the detection marked, in a bottom corner. */
static void draw_inset(image *canvas, const image *frame, const struct observation *observation,
                       bool is_on_left)
{
    float scale =
        get_fit_scale((float)observation->width, (float)observation->height) / INSET_DIVISOR;
    int width = CLAMP((int)((float)observation->width * scale), 1, canvas->width);
    int height = CLAMP((int)((float)observation->height * scale), 1, canvas->height);
    g_autoptr(image) inset = image_resize(frame, width, height);
    draw_box(inset, scale_region(box_to_region(observation->box), scale, scale), 0, "");
    gsize left = is_on_left ? 0 : (gsize)(canvas->width - width);
    gsize top = (gsize)(canvas->height - height), row_size = (gsize)3 * width;
    for (gsize y = 0; y < (gsize)height; y++)
        memcpy(canvas->pixels + 3 * ((top + y) * canvas->width + left),
               inset->pixels + y * row_size, row_size);
}

static GBytes *render_observation(GBytes *file, const struct observation *observation)
{
    struct region crop = choose_crop(observation);
    float zoom = get_fit_scale(crop.width, crop.height);
    g_autoptr(image) frame =
        image_decode(file, (struct resolution){.fraction = fminf(zoom, 1)}, NULL);
    if (!frame)
        return NULL;
    g_autoptr(image) canvas = image_new(MAX((int)lroundf(crop.width * zoom), 1),
                                        MAX((int)lroundf(crop.height * zoom), 1));
    struct region decoded_crop = scale_region(crop, (float)frame->width / (float)observation->width,
                                              (float)frame->height / (float)observation->height);
    image_resample(frame, decoded_crop, canvas->pixels, canvas->width, canvas->width,
                   canvas->height);

    struct region box =
        scale_region(box_to_region(box_translate(observation->box, -crop.x, -crop.y)), zoom, zoom);
    if (2 * crop.width < (float)observation->width)
        draw_inset(canvas, frame, observation, 2 * box.x + box.width > (float)canvas->width);
    /* The margin keeps the outline off a faint plume. */
    struct region outline = {box.x - BOX_MARGIN, box.y - BOX_MARGIN, box.width + 2 * BOX_MARGIN,
                             box.height + 2 * BOX_MARGIN};
    g_autofree char *caption =
        g_strdup_printf("%s %.2f", observation->label, (double)observation->score);
    draw_box(canvas, outline, 0, caption);
    return image_encode_jpeg(canvas, NULL);
}

GBytes *alert_image_render(struct store *store, gint64 alert_id)
{
    /* One frame is decoded at a time, so that memory does not grow with the number of webhooks. */
    static GMutex lock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    json_auto_t *evidence = store_get_latest_evidence(store, alert_id);
    g_autoptr(GBytes) file =
        evidence ? store_read_file(store, json_get_string(evidence, "image"), NULL) : NULL;
    if (!file)
        return NULL;
    struct observation observation = observation_parse(evidence);
    return render_observation(file, &observation);
}
