/*
 * Without VNNI, a step of four bytes takes one multiplication to 16-bit sums of pairs, and another
 * to widen them. This kernel widens once for a run of several steps. The weights bound each 16-bit
 * sum, so runs are cut where it could span more than 16 bits, and the result is exact.
 *
 * A run's weights stay in registers while it visits every row of the block.
 */
#include "nn/compiled/gemm.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    STEP_BYTES = 4,
    MAX_RUN_STEPS = 6,
    MAX_PANEL_VECTORS = 2,
    PANEL_COLUMNS = MAX_PANEL_VECTORS * LANES,
    PANEL_PAIRS = 2 * PANEL_COLUMNS, /* 16-bit sums: two for each column */
    MAX_BYTE = 255,
    MAX_RUN_MAGNITUDE = G_MAXUINT16 / MAX_BYTE, /* of the weights in one 16-bit sum */
};

struct run {
    int segment, offset, step_count; /* `offset` is in bytes */
};

struct int8_panel {
    int width; /* in vectors */
    GArray *runs;
    /* For each run, the 16-bit sums' initial values, then each step's weights: `width` vectors. */
    guint8 *operands;
    /* Cancels those initial values and the zero point, modulo 2^32. */
    guint32 corrections[PANEL_COLUMNS];
};

/* One step's weights: two pairs for each column. */
struct step {
    gint8 pairs[PANEL_PAIRS][2];
};

static int count_panels(struct gemm_shape shape)
{
    return (shape.column_count + PANEL_COLUMNS - 1) / PANEL_COLUMNS;
}

/* `plain` starts at the panel's first column. Missing columns and bytes are zero. */
static void gather_steps(struct step *steps, const gint8 *plain, struct gemm_shape shape,
                         int column_count, int segment)
{
    for (gsize column = 0; column < (gsize)column_count; column++) {
        const gint8 *row = plain + (column * shape.segment_count + segment) * shape.segment_length;
        for (int k = 0; k < shape.segment_length; k++)
            steps[k / STEP_BYTES].pairs[2 * column + k % STEP_BYTES / 2][k % 2] = row[k];
    }
}

static int count_run_steps(const struct step *steps, int available_count)
{
    int magnitudes[PANEL_PAIRS] = {0}, count = 0;
    for (; count < MIN(available_count, MAX_RUN_STEPS); count++) {
        int largest = 0;
        for (int i = 0; i < PANEL_PAIRS; i++) {
            magnitudes[i] += ABS(steps[count].pairs[i][0]) + ABS(steps[count].pairs[i][1]);
            largest = MAX(largest, magnitudes[i]);
        }
        if (largest > MAX_RUN_MAGNITUDE)
            break;
    }
    return count;
}

/* Each sum starts where its lowest possible result is G_MININT16. */
static void append_run(struct int8_panel *panel, GByteArray *operands, const struct step *steps,
                       int step_count, int zero_point)
{
    gint16 initial[PANEL_PAIRS];
    for (int i = 0; i < PANEL_PAIRS; i++) {
        int total = 0, negative_total = 0;
        for (const struct step *step = steps; step < steps + step_count; step++) {
            total += step->pairs[i][0] + step->pairs[i][1];
            negative_total += MIN(step->pairs[i][0], 0) + MIN(step->pairs[i][1], 0);
        }
        initial[i] = (gint16)(G_MININT16 - MAX_BYTE * negative_total);
        panel->corrections[i / 2] -= (guint32)(initial[i] + zero_point * total);
    }
    guint size = panel->width * sizeof(i32x8);
    g_byte_array_append(operands, (const guint8 *)initial, size);
    for (int i = 0; i < step_count; i++)
        g_byte_array_append(operands, (const guint8 *)&steps[i], size);
}

static struct int8_panel pack_panel(const gint8 *plain, struct gemm_shape shape, int column_count,
                                    int zero_point)
{
    struct int8_panel panel = {.width = (column_count + LANES - 1) / LANES,
                               .runs = g_array_new(FALSE, FALSE, sizeof(struct run))};
    g_autoptr(GByteArray) operands = g_byte_array_new();
    int step_count = (shape.segment_length + STEP_BYTES - 1) / STEP_BYTES;
    g_autofree struct step *steps = g_new0(struct step, step_count);
    for (int segment = 0; segment < shape.segment_count; segment++) {
        gather_steps(steps, plain, shape, column_count, segment);
        for (int first = 0; first < step_count;) {
            struct run run = {segment, first * STEP_BYTES,
                              count_run_steps(steps + first, step_count - first)};
            g_array_append_val(panel.runs, run);
            append_run(&panel, operands, steps + first, run.step_count, zero_point);
            first += run.step_count;
        }
    }
    panel.operands = g_aligned_alloc(1, operands->len, sizeof(i32x8));
    memcpy(panel.operands, operands->data, operands->len);
    return panel;
}

struct int8_matrix int8_matrix_pack(const gint8 *plain, struct gemm_shape shape, int zero_point)
{
    struct int8_matrix matrix = {shape, g_new(struct int8_panel, count_panels(shape))};
    gsize depth = (gsize)shape.segment_count * shape.segment_length;
    for (int column = 0; column < shape.column_count; column += PANEL_COLUMNS)
        matrix.panels[column / PANEL_COLUMNS] =
            pack_panel(plain + column * depth, shape,
                       MIN(PANEL_COLUMNS, shape.column_count - column), zero_point);
    return matrix;
}

void int8_matrix_clear(struct int8_matrix *matrix)
{
    for (int i = 0; i < count_panels(matrix->shape); i++) {
        g_array_unref(matrix->panels[i].runs);
        g_aligned_free(matrix->panels[i].operands);
    }
    g_free(matrix->panels);
}

#ifdef __x86_64__

#define FOR_STEPS(i, count) _Pragma("GCC unroll 6") for (int i = 0; i < (count); i++)
#define FOR_VECTORS(j, width) _Pragma("GCC unroll 2") for (int j = 0; j < (width); j++)

enum { ROW_VECTORS = GEMM_BLOCK_COLUMNS / LANES };

struct run_arguments {
    __m256i_u *sums;
    const void *const *rows;
    int row_count;
    gsize offset;
    const __m256i *operands;
};

/* `step_count` and `width` are constants. */
AVX2_KERNEL INLINED void multiply_run(struct run_arguments run, int step_count, int width)
{
    __m256i step_weights[MAX_RUN_STEPS][MAX_PANEL_VECTORS];
    FOR_STEPS (i, step_count)
        FOR_VECTORS (j, width)
            step_weights[i][j] = run.operands[(i + 1) * width + j];
#pragma GCC unroll 2
    for (int row = 0; row < run.row_count; row++, run.sums += ROW_VECTORS) {
        const char *bytes = (const char *)run.rows[row] + run.offset;
        __m256i pairs[MAX_PANEL_VECTORS];
        FOR_VECTORS (j, width)
            pairs[j] = run.operands[j];
        FOR_STEPS (i, step_count) {
            gint32 word;
            memcpy(&word, bytes + (gsize)i * STEP_BYTES, sizeof word);
            FOR_VECTORS (j, width) {
                pairs[j] = _mm256_add_epi16(
                    pairs[j], _mm256_maddubs_epi16(_mm256_set1_epi32(word), step_weights[i][j]));
                KEEP_IN_REGISTER(pairs[j]);
            }
        }
        FOR_VECTORS (j, width)
            run.sums[j] =
                _mm256_add_epi32(run.sums[j], _mm256_madd_epi16(pairs[j], _mm256_set1_epi16(1)));
    }
}

AVX2_KERNEL INLINED void multiply_panel(__m256i_u *sums, struct gemm_input input,
                                        const struct int8_panel *panel, int width)
{
    for (gsize row = 0; row < (gsize)input.row_count; row++)
        FOR_VECTORS (j, width)
            sums[row * ROW_VECTORS + j] = ((const __m256i_u *)panel->corrections)[j];
    const __m256i *operands = (const __m256i *)panel->operands;
    const struct run *runs = (const struct run *)panel->runs->data;
    for (const struct run *run = runs, *end = runs + panel->runs->len; run < end; run++) {
        struct run_arguments arguments = {sums, input.segments[run->segment], input.row_count,
                                          (gsize)run->offset, operands};
        operands += (gsize)(run->step_count + 1) * width;
        /* The next run's operands are needed all at once, and are seldom in the cache. */
        FOR_STEPS (i, MAX_RUN_STEPS)
            __builtin_prefetch(operands + 2 * i + 1);
        switch (run->step_count) {
        case 1: multiply_run(arguments, 1, width); break;
        case 2: multiply_run(arguments, 2, width); break;
        case 3: multiply_run(arguments, 3, width); break;
        case 4: multiply_run(arguments, 4, width); break;
        case 5: multiply_run(arguments, 5, width); break;
        default: multiply_run(arguments, MAX_RUN_STEPS, width);
        }
    }
}

AVX2_KERNEL void int8_matrix_multiply(gemm_integer_row *sums, struct gemm_input input,
                                      const struct int8_matrix *matrix, int first_column)
{
    int end = MIN(first_column + GEMM_BLOCK_COLUMNS, matrix->shape.column_count);
    for (int column = first_column; column < end; column += PANEL_COLUMNS) {
        const struct int8_panel *panel = &matrix->panels[column / PANEL_COLUMNS];
        __m256i_u *corner = (__m256i_u *)((gint32 *)sums + (column - first_column));
        if (panel->width == 1)
            multiply_panel(corner, input, panel, 1);
        else
            multiply_panel(corner, input, panel, MAX_PANEL_VECTORS);
    }
}

#else

void int8_matrix_multiply(gemm_integer_row *, struct gemm_input, const struct int8_matrix *, int)
{
    g_assert_not_reached(); /* the engine selects these kernels only on AVX2 */
}

#endif
