#include "train/data/synthesis/sensor.h"

#include "simd.h"
#include "train/data/synthesis/noise.h"

#include <turbojpeg.h>

struct sensor sensor_new(GRand *random, bool is_night)
{
    struct sensor self = {.shake = random_log_uniform(random, 0.02F, 0.5F)};
    self.shimmer = random_chance(random, 0.3F) ? random_log_uniform(random, 0.05F, 0.5F) : 0;
    self.blur = random_uniform(random, -0.06F, 0.17F);
    float gain = random_chance(random, 0.15F) ? random_uniform(random, 0.35F, 0.8F)
                                              : random_uniform(random, 0.85F, 1.15F);
    self.gain = color_perturb(color_from_warmth(gain, 0), random, 0.03F);
    bool is_monochrome = random_chance(random, is_night ? 0.6F : 0.04F);
    self.saturation = is_monochrome ? 0 : random_uniform(random, 0.6F, 1.4F);
    self.vignette = random_normal(random, 0.15F);
    self.exposure_error = random_log_uniform(random, 0.001F, 0.014F);
    self.noise = is_night ? random_log_uniform(random, 0.006F, 0.035F)
                          : random_log_uniform(random, 0.0015F, 0.01F);
    self.jpeg_quality = random_chance(random, 0.8F) ? 62 + random_index(random, 32) : 0;
    return self;
}

/* One frame's random state. */
struct exposure {
    float x_shift, y_shift, blur;
    struct noise_field shimmer;
    struct color gain, offset, curvature;
    float x_gradient, y_gradient;
};

static struct exposure choose_exposure(const struct sensor *self, int size, GRand *random)
{
    struct exposure exposure = {.blur = self->blur + random_normal(random, self->shake / 15)};
    exposure.x_shift = random_normal(random, self->shake);
    exposure.y_shift = random_normal(random, self->shake);
    exposure.shimmer = noise_field_new(random, 40, 30);
    /* Now and then the light changes by far more than usual. */
    float error = self->exposure_error * (random_chance(random, 0.1F) ? 3.0F : 1.0F);
    struct color overall = color_from_warmth(expf(random_normal(random, error)), 0);
    exposure.gain = color_perturb(color_multiply(self->gain, overall), random, error / 2.5F);
    exposure.offset = color_from_warmth(random_normal(random, error / 4), 0);
    exposure.x_gradient = random_normal(random, error) / (float)size;
    exposure.y_gradient = random_normal(random, error) / (float)size;
    float curvature = random_normal(random, error);
    for (int c = 0; c < 3; c++)
        exposure.curvature.channels[c] =
            curvature + random_normal(random, error * self->saturation);
    return exposure;
}

/* Shift and blur as one five-point filter, which is accurate for fractions of a pixel. */
INLINED void filter_row(const float *plane, int size, int y, const struct exposure *exposure,
                        const float *shimmer, float *restrict output)
{
    const float *row = plane + (gsize)y * size;
    const float *above = y > 0 ? row - size : row, *below = y < size - 1 ? row + size : row;
    float x_shift = exposure->x_shift, y_shift = exposure->y_shift, blur = exposure->blur;
    for (int x = 1; x < size - 1; x++) {
        float shifted = (x_shift + shimmer[x]) * (row[x + 1] - row[x - 1]) +
                        (y_shift + 0.5F * shimmer[size - x]) * (below[x] - above[x]);
        float neighbors = row[x - 1] + row[x + 1] + above[x] + below[x];
        output[x] = row[x] + shifted / 2 + blur * (neighbors - 4 * row[x]);
    }
    output[0] = output[1];
    output[size - 1] = output[size - 2];
}

/* `scratch` is [4,size]: zeros for the shimmer, then a row for each channel. */
VECTORIZED static void capture_row(const struct sensor *self, const struct exposure *exposure,
                                   const canvas *scene, int y, GRand *random, float *scratch,
                                   guint8 *restrict pixels)
{
    int size = scene->size;
    float *rows[3] = {scratch + size, scratch + (gsize)2 * size, scratch + (gsize)3 * size};
    if (self->shimmer > 0) {
        noise_fill_row(&exposure->shimmer, 0, 1, (float)y, scratch, size);
        for (int x = 0; x < size; x++)
            scratch[x] *= self->shimmer;
    }
    for (int c = 0; c < 3; c++)
        filter_row(scene->planes[c], size, y, exposure, scratch, rows[c]);

    const float *noise = noise_get_white(random), *color_noise = noise_get_white(random);
    const struct exposure local = *exposure;
    float saturation = self->saturation, deviation = self->noise;
    float center = (float)size / 2, slope = local.x_gradient + self->vignette / (float)size;
    float row_gain = 1 + local.y_gradient * ((float)y - center);
    for (int x = 0; x < size; x++) {
        float gray = (rows[0][x] + rows[1][x] + rows[2][x]) * (1.0F / 3);
        float gain = row_gain + slope * ((float)x - center);
        for (int c = 0; c < 3; c++) {
            float color = (rows[c][x] - gray) * local.gain.channels[c] +
                          gray * (local.gain.channels[c] - local.gain.channels[1]) +
                          deviation * color_noise[x + c] * 0.6F;
            float value = gain * (gray * local.gain.channels[1] + saturation * color) +
                          local.offset.channels[c] + deviation * noise[x] +
                          local.curvature.channels[c] * gray * (0.6F - gray);
            pixels[3 * x + c] = (guint8)(int)(255 * clamp_unit(value) + 0.5F);
        }
    }
}

/* Encodes and decodes in place, with the chroma subsampling that cameras use. */
static void add_jpeg_artifacts(image *frame, int quality)
{
    tjhandle codec = tj3Init(TJINIT_TRANSFORM); /* which can both compress and decompress */
    tj3Set(codec, TJPARAM_QUALITY, quality);
    tj3Set(codec, TJPARAM_SUBSAMP, TJSAMP_420);
    unsigned char *file = NULL;
    size_t length = 0;
    if (tj3Compress8(codec, frame->pixels, frame->width, 0, frame->height, TJPF_RGB, &file,
                     &length) == 0)
        tj3Decompress8(codec, file, length, frame->pixels, 0, TJPF_RGB);
    tj3Free(file);
    tj3Destroy(codec);
}

image *sensor_capture(const struct sensor *self, const canvas *scene, GRand *random)
{
    int size = scene->size;
    struct exposure exposure = choose_exposure(self, size, random);
    image *frame = image_new(size, size);
    g_autofree float *scratch = g_new0(float, (gsize)4 * size);
    for (int y = 0; y < size; y++)
        capture_row(self, &exposure, scene, y, random, scratch,
                    frame->pixels + (gsize)3 * y * size);
    if (self->jpeg_quality)
        add_jpeg_artifacts(frame, self->jpeg_quality);
    return frame;
}
