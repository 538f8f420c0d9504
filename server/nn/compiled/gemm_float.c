/* The right matrix is stored in panels of up to three vectors of columns, each [depth,width]. */
#include "nn/compiled/gemm.h"

enum { MAX_PANEL_VECTORS = 3, MAX_KERNEL_ROWS = 6, CACHE_LINE_BYTES = 64 };

/* In vectors. Four are split evenly, since a panel of one cannot keep both FMA units busy. */
static int get_panel_width(struct gemm_shape shape, int column)
{
    int block_end = MIN((column / GEMM_BLOCK_COLUMNS + 1) * GEMM_BLOCK_COLUMNS, shape.column_count);
    int remaining = (block_end - column + LANES - 1) / LANES;
    return remaining == 4 ? 2 : MIN(remaining, MAX_PANEL_VECTORS);
}

struct float_matrix float_matrix_pack(const float *plain, struct gemm_shape shape)
{
    gsize depth = (gsize)shape.segment_count * shape.segment_length;
    float *panels = g_aligned_alloc0(round_up_to_multiple(shape.column_count, LANES) * depth,
                                     sizeof(float), CACHE_LINE_BYTES);
    for (int first = 0, width; first < shape.column_count; first += width) {
        width = LANES * get_panel_width(shape, first);
        for (gsize k = 0; k < depth; k++)
            for (int i = 0; i < MIN(width, shape.column_count - first); i++)
                panels[first * depth + k * width + i] = plain[(first + i) * depth + k];
    }
    return (struct float_matrix){shape, panels};
}

void float_matrix_clear(struct float_matrix *matrix)
{
    g_clear_pointer(&matrix->panels, g_aligned_free);
}

/* `height` rows by `width` vectors. Both are constants, so that the sums stay in registers. */
struct register_tile {
    int height, width;
};

#define FOR_TILE_ROWS(i, tile) _Pragma("GCC unroll 6") for (int i = 0; i < (tile).height; i++)
#define FOR_TILE_VECTORS(j, tile) _Pragma("GCC unroll 3") for (int j = 0; j < (tile).width; j++)

AVX2_KERNEL INLINED void multiply_tile(float *sums, struct gemm_input input, int first_row,
                                       const f32x8 *panel, struct gemm_shape shape,
                                       struct register_tile tile)
{
    f32x8 accumulators[MAX_KERNEL_ROWS][MAX_PANEL_VECTORS] = {0};
    for (int segment = 0; segment < shape.segment_count; segment++) {
        const float *rows[MAX_KERNEL_ROWS];
        FOR_TILE_ROWS (i, tile)
            rows[i] = input.segments[segment][first_row + i];
        for (gsize k = 0; k < (gsize)shape.segment_length; k++, panel += tile.width) {
            f32x8 right[MAX_PANEL_VECTORS];
            FOR_TILE_VECTORS (j, tile) {
                right[j] = panel[j];
                KEEP_IN_REGISTER(right[j]);
            }
            FOR_TILE_ROWS (i, tile) {
                float left = rows[i][k];
                FOR_TILE_VECTORS (j, tile) {
                    accumulators[i][j] += left * right[j];
                    KEEP_IN_REGISTER(accumulators[i][j]);
                }
            }
        }
    }
    FOR_TILE_ROWS (i, tile)
        FOR_TILE_VECTORS (j, tile)
            ((f32x8 *)(sums + (gsize)(first_row + i) * GEMM_BLOCK_COLUMNS))[j] = accumulators[i][j];
}

AVX2_KERNEL INLINED void multiply_panel(float *sums, struct gemm_input input, const f32x8 *panel,
                                        struct gemm_shape shape, struct register_tile tile)
{
    for (int row = 0; row < input.row_count; row += tile.height)
        multiply_tile(sums, input, row, panel, shape, tile);
}

AVX2_KERNEL void float_matrix_multiply(gemm_float_row *sums, struct gemm_input input,
                                       const struct float_matrix *matrix, int first_column)
{
    struct gemm_shape shape = matrix->shape;
    gsize depth = (gsize)shape.segment_count * shape.segment_length;
    int end = MIN(first_column + GEMM_BLOCK_COLUMNS, shape.column_count);
    for (int column = first_column, width; column < end; column += LANES * width) {
        width = get_panel_width(shape, column);
        const f32x8 *panel = (const f32x8 *)(matrix->panels + column * depth);
        float *corner = (float *)sums + (column - first_column);
        if (width == 3)
            multiply_panel(corner, input, panel, shape, (struct register_tile){4, 3});
        else if (width == 2)
            multiply_panel(corner, input, panel, shape, (struct register_tile){6, 2});
        else
            multiply_panel(corner, input, panel, shape, (struct register_tile){6, 1});
    }
}
