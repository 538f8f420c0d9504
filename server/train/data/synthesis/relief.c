#include "train/data/synthesis/relief.h"

static const float NEAREST = 20, FARTHEST = 70000, DISTANCE_RATIO = 1.035F;
/* Twice the earth's radius, as refraction makes it appear. */
static const float CURVATURE_LENGTH = 14.8e6F;

struct relief relief_new(GRand *random)
{
    struct relief self = {.amplitude = random_log_uniform(random, 50, 420)};
    float wavelength = self.amplitude * random_uniform(random, 30, 65) + 3000;
    self.hills = noise_field_new(random, wavelength, wavelength);
    self.gullies = noise_field_new(random, wavelength / 7, wavelength / 7);
    self.camera_height =
        self.amplitude * random_uniform(random, 0.6F, 2.5F) + random_log_uniform(random, 20, 700);
    self.center_column = random_uniform(random, -300, 500);
    self.tower_height = random_uniform(random, 5, 40);
    self.hill_slope = random_log_uniform(random, 0.05F, 0.8F);
    self.hill_radius = random_log_uniform(random, 300, 20000);
    self.hill_outline = noise_field_new(random, random_log_uniform(random, 100, 900), 0.5F);
    return self;
}

float relief_get_slope(const struct relief *self, float x, float z, float toward_x, float toward_z)
{
    /* A distant gully is smaller than a pixel, and would show as noise. */
    float step = 2 / fabsf(self->hills.x_scale), gully_weight = 1000 / (z + 2000);
    float ahead = noise_sample(&self->hills, x + step * toward_x, z + step * toward_z);
    return 1.5F * (noise_sample(&self->hills, x, z) - ahead) +
           gully_weight * noise_sample(&self->gullies, x, z);
}

/* The image rows of the ground at distance `z`, for each column. */
static void project_row(const struct relief *self, const struct view_geometry *geometry, float z,
                        float *rows)
{
    int size = geometry->size;
    g_autofree float *gullies = g_new(float, size), *outline = g_new(float, size);
    float x_step = z / geometry->focal_length, x = -self->center_column * x_step;
    noise_fill_row(&self->hills, x, x_step, z, rows, size);
    noise_fill_row(&self->gullies, x, x_step, z, gullies, size);
    noise_fill_row(&self->hill_outline, 0, 1, logf(z) / 8, outline, size);
    /* Towers are built where no nearby ground rises above them. */
    float ceiling = 0.03F * (z - 3000) * z / (z + 3000) - self->tower_height;
    float hill = -self->tower_height - z * self->hill_slope - z * z / self->hill_radius;
    for (int i = 0; i < size; i++) {
        float height = self->amplitude * (rows[i] + 0.09F * gullies[i]) - self->camera_height;
        height = MAX(MIN(height, ceiling + 0.004F * z * gullies[i]), hill + 0.03F * z * outline[i]);
        height -= z * z / CURVATURE_LENGTH;
        rows[i] = geometry->horizon - geometry->focal_length * height / z;
    }
}

/* From near to far: each distance fills the rows that it raises a column's outline by. */
void relief_project(const struct relief *self, struct view_geometry *geometry)
{
    int size = geometry->size;
    for (int i = 0; i < size * size; i++)
        geometry->distance[i] = SKY_DISTANCE;
    g_autofree float *rows = g_new0(float, size), *nearer_rows = g_new0(float, size);
    for (int x = 0; x < size; x++) {
        geometry->skyline[x] = size;
        nearer_rows[x] = 1e6F;
    }
    int step_count = (int)(logf(FARTHEST / NEAREST) / logf(DISTANCE_RATIO));
    for (int step = 0; step < step_count; step++) {
        float z = NEAREST * powf(DISTANCE_RATIO, (float)step);
        project_row(self, geometry, z, rows);
        for (int x = 0; x < size; x++) {
            int top = (int)CLAMP(rows[x] + 0.5F, 0.0F, (float)size);
            for (int y = top; y < geometry->skyline[x]; y++) {
                float toward_nearer = ((float)y - rows[x]) / MAX(nearer_rows[x] - rows[x], 1.0F);
                geometry->distance[y * size + x] =
                    z * interpolate_linear(1, 1 / DISTANCE_RATIO, clamp_unit(toward_nearer));
            }
            geometry->skyline[x] = MIN(geometry->skyline[x], top);
            nearer_rows[x] = rows[x];
        }
    }
}
