/*
 * The translation of struct alignment. Small patches of the background, where it has texture and
 * seldom changes, are found in the frame: by a search over integer shifts, then by Lucas-Kanade
 * steps. Patches have zero mean and are compared by correlation, so exposure does not matter.
 */
#include "vision/background/background.h"

#include <math.h>

enum {
    MAX_SHIFT = 8, /* background pixels */
    PATCH_STEP = 2,
    PATCH_SIZE = 9, /* 3x3 samples of the green channel, PATCH_STEP apart */
    MARGIN = MAX_SHIFT + PATCH_STEP + 3,
    GRID_COLUMNS = 24,
    GRID_ROWS = 16,
    MIN_PATCH_COUNT = 12,
    REFINEMENT_COUNT = 3,
};

/* Patches whose root mean square is below this many levels may be sensor noise alone. */
static const float MIN_TEXTURE = 5;
/* A smaller shift is not worth resampling the frame again. */
static const float MIN_SHIFT = 0.05F;

struct patch {
    int x, y;
    float stability; /* gradient over variation */
    float values[PATCH_SIZE], gradient_x[PATCH_SIZE], gradient_y[PATCH_SIZE];
    float norm;
};

struct frame_view {
    const float *pixels; /* [H,W,3] */
    int width;
};

static float get_mean_level(const background *reference, int x, int y)
{
    return (float)reference->mean[3 * ((gsize)y * reference->width + x) + 1] /
           BACKGROUND_LEVEL_SCALE;
}

static float multiply_patches(const float *a, const float *b)
{
    float sum = 0;
    for (int i = 0; i < PATCH_SIZE; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Returns the norm of what remains. */
static float remove_mean(float *values)
{
    float sum = 0;
    for (int i = 0; i < PATCH_SIZE; i++)
        sum += values[i];
    for (int i = 0; i < PATCH_SIZE; i++)
        values[i] -= sum / PATCH_SIZE;
    return sqrtf(multiply_patches(values, values)) + 1e-3F;
}

static void read_background_patch(const background *reference, struct patch *patch)
{
    for (int i = 0; i < PATCH_SIZE; i++) {
        int x = patch->x + (i % 3 - 1) * PATCH_STEP, y = patch->y + (i / 3 - 1) * PATCH_STEP;
        patch->values[i] = get_mean_level(reference, x, y);
        patch->gradient_x[i] =
            (get_mean_level(reference, x + 1, y) - get_mean_level(reference, x - 1, y)) / 2;
        patch->gradient_y[i] =
            (get_mean_level(reference, x, y + 1) - get_mean_level(reference, x, y - 1)) / 2;
    }
    patch->norm = remove_mean(patch->values);
    remove_mean(patch->gradient_x);
    remove_mean(patch->gradient_y);
}

/* Corners score highest: they fix the shift in both directions, and a skyline does not. */
static struct patch find_best_patch(const background *reference, int column, int row)
{
    int width = reference->width - 2 * MARGIN, height = reference->height - 2 * MARGIN;
    struct patch best = {.stability = -1};
    for (int y = MARGIN + row * height / GRID_ROWS; y < MARGIN + (row + 1) * height / GRID_ROWS;
         y += 2)
        for (int x = MARGIN + column * width / GRID_COLUMNS;
             x < MARGIN + (column + 1) * width / GRID_COLUMNS; x += 2) {
            float level = get_mean_level(reference, x, y);
            float along_x = fabsf(get_mean_level(reference, x + PATCH_STEP, y) - level);
            float along_y = fabsf(get_mean_level(reference, x, y + PATCH_STEP) - level);
            float variation = (float)reference->variation[(gsize)y * reference->width + x] /
                              BACKGROUND_LEVEL_SCALE;
            float stability = (MIN(along_x, along_y) + 0.1F * along_y) / (1 + variation);
            if (stability > best.stability)
                best = (struct patch){.x = x, .y = y, .stability = stability};
        }
    return best;
}

static int compare_stability(const void *left, const void *right)
{
    const struct patch *a = left, *b = right;
    return (a->stability < b->stability) - (a->stability > b->stability);
}

/* The more stable half of a grid of patches. */
static GArray *select_patches(const background *reference)
{
    GArray *patches = g_array_new(FALSE, FALSE, sizeof(struct patch));
    for (int cell = 0; cell < GRID_COLUMNS * GRID_ROWS; cell++) {
        struct patch patch = find_best_patch(reference, cell % GRID_COLUMNS, cell / GRID_COLUMNS);
        if (patch.stability >= 0)
            g_array_append_val(patches, patch);
    }
    g_array_sort(patches, compare_stability);
    g_array_set_size(patches, patches->len / 2);
    for (guint i = 0; i < patches->len; i++)
        read_background_patch(reference, &g_array_index(patches, struct patch, i));
    return patches;
}

/* Returns the norm of `values`. */
static float read_frame_patch(struct frame_view frame, const struct patch *patch, float shift_x,
                              float shift_y, float *values)
{
    float right = shift_x - floorf(shift_x), down = shift_y - floorf(shift_y);
    gssize pitch = (gssize)3 * frame.width;
    const float *center = frame.pixels + (patch->y + (int)floorf(shift_y)) * pitch +
                          (gssize)3 * (patch->x + (int)floorf(shift_x)) + 1;
    for (int i = 0; i < PATCH_SIZE; i++) {
        const float *at = center + ((i / 3 - 1) * pitch + (gssize)3 * (i % 3 - 1)) * PATCH_STEP;
        float upper = at[0] + right * (at[3] - at[0]);
        float lower = at[pitch] + right * (at[pitch + 3] - at[pitch]);
        values[i] = upper + down * (lower - upper);
    }
    return remove_mean(values);
}

struct patch_votes {
    int matched_count;              /* clearly the same */
    int textured_count, lost_count; /* of those with texture in either image: clearly not */
    float score;
};

/* Over every `step`th patch. */
static struct patch_votes count_votes(const GArray *patches, guint step, struct frame_view frame,
                                      float shift_x, float shift_y)
{
    struct patch_votes votes = {0};
    for (guint i = 0; i < patches->len; i += step) {
        const struct patch *patch = &g_array_index(patches, struct patch, i);
        float values[PATCH_SIZE];
        float norm = read_frame_patch(frame, patch, shift_x, shift_y, values);
        float correlation = multiply_patches(values, patch->values) / (norm * patch->norm);
        bool is_textured = MAX(norm, patch->norm) > MIN_TEXTURE * sqrtf(PATCH_SIZE);
        votes.matched_count += correlation > 0.9F;
        votes.textured_count += is_textured;
        votes.lost_count += is_textured && correlation < 0.7F;
        votes.score += correlation > 0 ? correlation * correlation * correlation : 0;
    }
    return votes;
}

static void search_integer_shift(struct alignment *alignment, const GArray *patches,
                                 struct frame_view frame)
{
    struct patch_votes best = count_votes(patches, 1, frame, 0, 0);
    if (best.score > 0.85F * (float)patches->len)
        return; /* the usual case: within a fraction of a pixel */
    enum { STEP = 3 };
    float best_score = count_votes(patches, STEP, frame, 0, 0).score;
    for (int y = -MAX_SHIFT; y <= MAX_SHIFT; y++)
        for (int x = -MAX_SHIFT; x <= MAX_SHIFT; x++) {
            float score = count_votes(patches, STEP, frame, (float)x, (float)y).score;
            if (score > best_score) {
                best_score = score;
                alignment->shift_x = (float)x;
                alignment->shift_y = (float)y;
            }
        }
}

/* One Lucas-Kanade step of at most half a pixel, in which badly matched patches count little. */
static void refine_shift(struct alignment *alignment, const GArray *patches,
                         struct frame_view frame)
{
    float xx = 1e-3F, xy = 0, yy = 1e-3F, x_residual = 0, y_residual = 0;
    for (guint i = 0; i < patches->len; i++) {
        const struct patch *patch = &g_array_index(patches, struct patch, i);
        float residual[PATCH_SIZE];
        float norm =
            read_frame_patch(frame, patch, alignment->shift_x, alignment->shift_y, residual);
        for (int j = 0; j < PATCH_SIZE; j++)
            residual[j] = patch->values[j] - residual[j] * patch->norm / norm;
        float weight =
            1 / (multiply_patches(residual, residual) + 0.05F * patch->norm * patch->norm + 10);
        xx += weight * multiply_patches(patch->gradient_x, patch->gradient_x);
        xy += weight * multiply_patches(patch->gradient_x, patch->gradient_y);
        yy += weight * multiply_patches(patch->gradient_y, patch->gradient_y);
        x_residual += weight * multiply_patches(patch->gradient_x, residual);
        y_residual += weight * multiply_patches(patch->gradient_y, residual);
    }
    float determinant = MAX(xx * yy - xy * xy, 1e-6F);
    alignment->shift_x += CLAMP((yy * x_residual - xy * y_residual) / determinant, -0.5F, 0.5F);
    alignment->shift_y += CLAMP((xx * y_residual - xy * x_residual) / determinant, -0.5F, 0.5F);
}

bool alignment_estimate_shift(struct alignment *alignment, const background *reference,
                              const float *pixels)
{
    struct frame_view frame = {pixels, reference->width};
    g_autoptr(GArray) patches = select_patches(reference);
    search_integer_shift(alignment, patches, frame);
    for (int i = 0; i < REFINEMENT_COUNT; i++)
        refine_shift(alignment, patches, frame);

    struct patch_votes votes =
        count_votes(patches, 1, frame, alignment->shift_x, alignment->shift_y);
    /* Fog and darkness leave nothing to measure a shift by, nor to tell views apart by. */
    bool is_measured = votes.matched_count >= MAX(MIN_PATCH_COUNT, (int)patches->len / 5);
    if (!is_measured || hypotf(alignment->shift_x, alignment->shift_y) < MIN_SHIFT)
        alignment->shift_x = alignment->shift_y = 0;
    return votes.lost_count < MIN_PATCH_COUNT || 3 * votes.lost_count < 2 * votes.textured_count;
}
