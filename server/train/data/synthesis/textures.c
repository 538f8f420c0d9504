#include "train/data/synthesis/textures.h"

#include "vision/box.h"

/* In levels between neighboring pixels. Skies are below the first; land is above the second. */
static const float MAX_SKY_DETAIL = 3.5F, MIN_LAND_DETAIL = 5;

enum { MIN_PHOTO_SIDE = 32, TEXTURE_AREA = SMOKE_TEXTURE_SIZE * SMOKE_TEXTURE_SIZE };

texture_library *texture_library_new(void)
{
    texture_library *self = g_new(texture_library, 1);
    self->land = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
    self->sky = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
    self->landscapes = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
    self->smoke = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void texture_library_free(texture_library *self)
{
    g_ptr_array_unref(self->land);
    g_ptr_array_unref(self->sky);
    g_ptr_array_unref(self->landscapes);
    g_ptr_array_unref(self->smoke);
    g_free(self);
}

static image *copy_rows(const image *photo, int first_row, int row_count)
{
    image *part = image_new(photo->width, row_count);
    gsize pitch = (gsize)3 * photo->width;
    memcpy(part->pixels, photo->pixels + first_row * pitch, row_count * pitch);
    return part;
}

static float measure_detail(const image *part)
{
    gsize count = (gsize)3 * part->width * part->height;
    guint64 sum = 0;
    for (gsize i = 3; i < count; i++)
        sum += (guint64)abs(part->pixels[i] - part->pixels[i - 3]);
    return (float)sum / (float)count;
}

void texture_library_add_clear(texture_library *self, const image *photo)
{
    if (MIN(photo->width, photo->height) < MIN_PHOTO_SIDE)
        return;
    int part_height = photo->height * 3 / 5;
    g_autoptr(image) upper = copy_rows(photo, 0, part_height);
    g_autoptr(image) lower = copy_rows(photo, photo->height - part_height, part_height);
    if (measure_detail(upper) < MAX_SKY_DETAIL)
        g_ptr_array_add(self->sky, g_steal_pointer(&upper));
    if (measure_detail(lower) > MIN_LAND_DETAIL) {
        g_ptr_array_add(self->land, g_steal_pointer(&lower));
        g_ptr_array_add(self->landscapes, copy_rows(photo, 0, photo->height));
    }
}

/* The marked pixels as white on black, and their bounds. */
static image *draw_marked_pixels(const mask *labels, guint8 value, struct box *bounds)
{
    image *marked = image_new(labels->width, labels->height);
    *bounds = (struct box){INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int y = 0; y < labels->height; y++)
        for (int x = 0; x < labels->width; x++) {
            gsize index = (gsize)y * labels->width + x;
            bool is_marked = labels->values[index] == value;
            /* Smoke that leaves the photo fades out, rather than ending in a straight edge. */
            int to_edge = MIN(MIN(x, labels->width - 1 - x), y);
            float fade = smooth_step((float)to_edge / (0.2F * (float)labels->height));
            memset(marked->pixels + 3 * index, is_marked ? (int)(255 * fade) : 0, 3);
            if (is_marked)
                *bounds = box_union(*bounds,
                                    (struct box){(float)x, (float)y, (float)x + 1, (float)y + 1});
        }
    return marked;
}

/* Smoke is brighter in blue than vegetation is, so blue says how much of the ground it hides. */
static struct smoke_texture *extract_smoke(const guint8 *colors, const guint8 *coverage)
{
    float inside_sum = 0, inside_weight = 1e-3F, outside_sum = 0, outside_weight = 1e-3F;
    for (gsize i = 0; i < TEXTURE_AREA; i++) {
        inside_sum += (float)(coverage[3 * i] * colors[3 * i + 2]);
        inside_weight += (float)coverage[3 * i];
        outside_sum += coverage[3 * i] ? 0 : (float)colors[3 * i + 2];
        outside_weight += coverage[3 * i] ? 0.0F : 1.0F;
    }
    float inside = inside_sum / inside_weight, outside = outside_sum / outside_weight;
    if (inside < outside + 40)
        return NULL;

    struct smoke_texture *texture = g_new(struct smoke_texture, 1);
    float x_sum = 0, x_weight = 1e-6F;
    for (gsize i = 0; i < TEXTURE_AREA; i++) {
        float hidden = clamp_unit(((float)colors[3 * i + 2] - outside) / (inside + 20 - outside));
        texture->opacity[i] = hidden * hidden * (float)coverage[3 * i] / 255;
        texture->shade[i] = MAX((float)colors[3 * i + 1] / inside, 0.7F);
        gsize row = i / SMOKE_TEXTURE_SIZE, column = i % SMOKE_TEXTURE_SIZE;
        float weight = texture->opacity[i] * powf((float)row / SMOKE_TEXTURE_SIZE, 12);
        x_sum += weight * (float)column / SMOKE_TEXTURE_SIZE;
        x_weight += weight;
    }
    texture->source_x = x_sum / x_weight;
    return texture;
}

void texture_library_add_smoke(texture_library *self, const image *photo, const mask *labels,
                               guint8 smoke_value)
{
    struct box bounds;
    g_autoptr(image) marked = draw_marked_pixels(labels, smoke_value, &bounds);
    bool shows_source = bounds.y_max < 0.97F * (float)photo->height;
    if (!shows_source || !(box_width(bounds) >= MIN_PHOTO_SIDE) ||
        box_height(bounds) < MIN_PHOTO_SIDE)
        return;
    guint8 colors[3 * TEXTURE_AREA], coverage[3 * TEXTURE_AREA];
    int size = SMOKE_TEXTURE_SIZE;
    image_resample(photo, box_to_region(bounds), colors, size, size, size);
    image_resample(marked, box_to_region(bounds), coverage, size, size, size);
    struct smoke_texture *texture = extract_smoke(colors, coverage);
    if (texture)
        g_ptr_array_add(self->smoke, texture);
}

struct photo_sampler photo_sampler_new(const GPtrArray *photos, GRand *random, float scale,
                                       float squash)
{
    const image *photo = photos->pdata[random_index(random, (int)photos->len)];
    struct photo_sampler sampler = {.photo = photo, .x_scale = scale, .y_scale = scale * squash};
    sampler.x_offset = random_uniform(random, 0, 2 * (float)photo->width);
    sampler.y_offset = random_uniform(random, 0, 2 * (float)photo->height);
    return sampler;
}

/* Folds any position into [0, length - 1), as repeated mirroring would. */
static float mirror_position(float position, int length)
{
    float last = (float)length - 1.01F, periods = fabsf(position) / (2 * last);
    return last - fabsf((periods - (float)(int)periods) * 2 - 1) * last;
}

struct color photo_sample(const struct photo_sampler *sampler, float x, float y)
{
    const image *photo = sampler->photo;
    x = mirror_position(sampler->x_offset + x * sampler->x_scale, photo->width);
    y = mirror_position(sampler->y_offset + y * sampler->y_scale, photo->height);
    float right = x - (float)(int)x, down = y - (float)(int)y;
    const guint8 *upper = photo->pixels + 3 * ((gsize)y * photo->width + (gsize)x);
    const guint8 *lower = upper + (gsize)3 * photo->width;
    struct color color;
    for (int c = 0; c < 3; c++)
        color.channels[c] =
            interpolate_linear(interpolate_linear(upper[c], upper[c + 3], right),
                               interpolate_linear(lower[c], lower[c + 3], right), down) *
            (1.0F / 255);
    return color;
}
