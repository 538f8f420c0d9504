#include "train/data/synthesis/noise.h"

#include "simd.h"
#include "train/data/synthesis/canvas.h"

enum { TABLE_COUNT = 8, TABLE_AREA = NOISE_TABLE_SIZE * NOISE_TABLE_SIZE };

struct noise_tables {
    float fractal[TABLE_COUNT][TABLE_AREA];
    float white[TABLE_AREA];
};

/* Gradient noise (Perlin, 1985). `is_billowy` folds it, which gives rounded lumps with creases. */
static void add_octave(float *table, GRand *random, int wavelength, float amplitude,
                       bool is_billowy)
{
    int cells = NOISE_TABLE_SIZE / wavelength;
    g_autofree float *gradients = g_new0(float, (gsize)2 * cells * cells);
    for (int i = 0; i < 2 * cells * cells; i++)
        gradients[i] = random_normal(random, 1);
    int x_phase = random_index(random, wavelength), y_phase = random_index(random, wavelength);
    for (int i = 0; i < TABLE_AREA; i++) {
        int x = i % NOISE_TABLE_SIZE + x_phase, y = i / NOISE_TABLE_SIZE + y_phase;
        float sum = 0;
        for (int corner = 0; corner < 4; corner++) {
            int column = x / wavelength + corner % 2, row = y / wavelength + corner / 2;
            float dx = ((float)x + 0.5F) / (float)wavelength - (float)column;
            float dy = ((float)y + 0.5F) / (float)wavelength - (float)row;
            const float *gradient = gradients + 2 * ((gsize)(row % cells) * cells + column % cells);
            sum += smooth_step(1 - fabsf(dx)) * smooth_step(1 - fabsf(dy)) *
                   (gradient[0] * dx + gradient[1] * dy);
        }
        table[i] += amplitude * (is_billowy ? 1.5F * fabsf(sum) : sum);
    }
}

static void standardize_table(float *table)
{
    double sum = 0, square_sum = 0;
    for (int i = 0; i < TABLE_AREA; i++) {
        sum += table[i];
        square_sum += table[i] * table[i];
    }
    double mean = sum / TABLE_AREA, deviation = sqrt(square_sum / TABLE_AREA - mean * mean);
    for (int i = 0; i < TABLE_AREA; i++)
        table[i] = (float)((table[i] - mean) / deviation);
}

static void *create_tables(G_GNUC_UNUSED void *unused)
{
    struct noise_tables *tables = g_new0(struct noise_tables, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int index = 0; index < TABLE_COUNT; index++) {
        float persistence = 0.42F + 0.25F * (float)index / TABLE_COUNT, amplitude = 1;
        for (int wavelength = NOISE_WAVELENGTH / 2; wavelength >= 2; wavelength /= 2) {
            add_octave(tables->fractal[index], random, wavelength, amplitude,
                       index % 2 && amplitude < 1);
            amplitude *= persistence;
        }
        /* One more, twice as wide, so that features come in clusters. */
        add_octave(tables->fractal[index], random, NOISE_WAVELENGTH, 1.2F, false);
        standardize_table(tables->fractal[index]);
    }
    for (int i = 0; i < TABLE_AREA; i++)
        tables->white[i] = random_normal(random, 1);
    return tables;
}

static const struct noise_tables *get_tables(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, create_tables, NULL);
}

struct noise_field noise_field_new(GRand *random, float x_wavelength, float y_wavelength)
{
    struct noise_field field = {.table = get_tables()->fractal[random_index(random, TABLE_COUNT)]};
    field.x_offset = random_uniform(random, 4, 5) * NOISE_TABLE_SIZE;
    field.y_offset = random_uniform(random, 4, 5) * NOISE_TABLE_SIZE;
    field.x_scale = random_sign(random) * NOISE_WAVELENGTH / x_wavelength;
    field.y_scale = random_sign(random) * NOISE_WAVELENGTH / y_wavelength;
    return field;
}

VECTORIZED void noise_fill_row(const struct noise_field *field, float x, float x_step, float y,
                               float *restrict output, int count)
{
    const struct noise_field local = *field; /* so that writes to `output` cannot alias it */
    for (int i = 0; i < count; i++)
        output[i] = noise_sample(&local, x + (float)i * x_step, y);
}

const float *noise_get_white(GRand *random)
{
    return get_tables()->white + random_index(random, TABLE_AREA - WHITE_NOISE_RUN);
}
