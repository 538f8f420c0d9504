#include "nn/compiled/winograd.h"

enum {
    KERNEL_SIDE = 3,
    INPUT_SIDE = WINOGRAD_INPUT_SIDE,
    OUTPUT_SIDE = INPUT_SIDE - KERNEL_SIDE + 1,
    BLOCK_TILES = 2 * GEMM_ROW_MULTIPLE, /* transformed together, within the L2 cache */
};

static_assert((int)OUTPUT_SIDE == (int)UNROLL, "finish_pixels() takes one row of a tile");

#define FOR_INPUT_SIDE(i) _Pragma("GCC unroll 6") for (int i = 0; i < INPUT_SIDE; i++)

/* With few channels the transforms dominate. With many, the fourfold weights leave the cache. */
bool winograd_supports_node(const struct node *node)
{
    enum { MIN_CHANNELS = 16, MAX_CHANNEL_PRODUCT = 128 * 128 };
    struct window window = node->window;
    int inputs = node->inputs[0]->channels, outputs = node->channels;
    return window.kernel == KERNEL_SIDE && window.stride == 1 && window.dilation == 1 &&
           window.padding == 1 && MIN(inputs, outputs) >= MIN_CHANNELS &&
           inputs * outputs <= MAX_CHANNEL_PRODUCT;
}

void winograd_weights_init(struct winograd_weights *self, const float *conv_weights,
                           struct shape shape)
{
    static const double TRANSFORM[INPUT_SIDE][KERNEL_SIDE] = {
        {1. / 4, 0, 0},
        {-1. / 6, -1. / 6, -1. / 6},
        {-1. / 6, 1. / 6, -1. / 6},
        {1. / 24, 1. / 12, 1. / 6},
        {1. / 24, -1. / 12, 1. / 6},
        {0, 0, 1},
    };
    gsize filter_count = (gsize)(shape.sizes[0] * shape.sizes[1]);
    g_autofree float *plain = g_new(float, filter_count);
    for (int point = 0; point < WINOGRAD_POINTS; point++) {
        const double *vertical = TRANSFORM[point / INPUT_SIDE];
        const double *horizontal = TRANSFORM[point % INPUT_SIDE];
        const float *tap = conv_weights;
        for (gsize i = 0; i < filter_count; i++) {
            double sum = 0;
            for (int y = 0; y < KERNEL_SIDE; y++)
                for (int x = 0; x < KERNEL_SIDE; x++)
                    sum += vertical[y] * horizontal[x] * *tap++;
            plain[i] = (float)sum;
        }
        self->matrices[point] = float_matrix_pack(
            plain, (struct gemm_shape){(int)shape.sizes[0], 1, (int)shape.sizes[1]});
    }
}

void winograd_weights_clear(struct winograd_weights *self)
{
    for (int point = 0; point < WINOGRAD_POINTS; point++)
        float_matrix_clear(&self->matrices[point]);
}

/* One block of tiles, in the scratch memory. */
struct workspace {
    gemm_float_row sums[WINOGRAD_POINTS][BLOCK_TILES];
    float inputs[]; /* for each point, [BLOCK_TILES,C] with C rounded up to whole vectors */
};

/* In floats. The extra cache line keeps the points from mapping to the same cache sets. */
INLINED gsize get_point_pitch(int channels)
{
    return (gsize)BLOCK_TILES * round_up_to_multiple(channels, LANES) + (gsize)2 * LANES;
}

gsize winograd_get_scratch_bytes(const struct winograd_weights *self)
{
    gsize point_pitch = get_point_pitch(self->matrices[0].shape.segment_length);
    return sizeof(struct workspace) + WINOGRAD_POINTS * point_pitch * sizeof(float);
}

INLINED void transform_input_line(f32x8 out[INPUT_SIDE], const f32x8 x[INPUT_SIDE])
{
    f32x8 even_1 = x[4] - 4 * x[2], odd_1 = x[3] - 4 * x[1];
    f32x8 even_2 = x[4] - x[2], odd_2 = x[3] - x[1];
    out[0] = 4 * (x[0] - x[2]) + even_2;
    out[1] = even_1 + odd_1;
    out[2] = even_1 - odd_1;
    out[3] = even_2 + 2 * odd_2;
    out[4] = even_2 - 2 * odd_2;
    out[5] = (x[5] - x[3]) - 4 * odd_2;
}

INLINED void transform_output_line(f32x8 out[OUTPUT_SIDE], const f32x8 x[INPUT_SIDE])
{
    f32x8 sum_1 = x[1] + x[2], difference_1 = x[1] - x[2];
    f32x8 sum_2 = x[3] + x[4], difference_2 = x[3] - x[4];
    out[0] = x[0] + sum_1 + sum_2;
    out[1] = difference_1 + 2 * difference_2;
    out[2] = sum_1 + 4 * sum_2;
    out[3] = difference_1 + 8 * difference_2 + x[5];
}

/* Of a tile's outputs. */
struct tile_corner {
    int top, left;
};

INLINED struct tile_corner locate_tile(int tile, int width)
{
    int column_count = (width + OUTPUT_SIDE - 1) / OUTPUT_SIDE;
    return (struct tile_corner){tile / column_count * OUTPUT_SIDE,
                                tile % column_count * OUTPUT_SIDE};
}

/* `is_interior` is a constant: whether the tile needs no padding. */
INLINED void transform_input_tile(float *out, const struct view *in, struct tile_corner corner,
                                  bool is_interior)
{
    gsize point_pitch = get_point_pitch(in->channels);
    for (int c = 0; c < in->channels; c += LANES) {
        f32x8 rows[INPUT_SIDE][INPUT_SIDE], line[INPUT_SIDE], transformed[INPUT_SIDE];
        for (int i = 0; i < INPUT_SIDE; i++) {
            FOR_INPUT_SIDE (j) {
                int y = corner.top + i - 1, x = corner.left + j - 1;
                bool is_inside =
                    is_interior || (y >= 0 && y < in->height && x >= 0 && x < in->width);
                line[j] = is_inside ? view_load(in, (gsize)y * in->width + x, c) : f32x8_splat(0);
            }
            transform_input_line(rows[i], line);
        }
        for (gsize j = 0; j < INPUT_SIDE; j++) {
            FOR_INPUT_SIDE (i)
                line[i] = rows[i][j];
            transform_input_line(transformed, line);
            FOR_INPUT_SIDE (i)
                *(f32x8 *)(out + ((gsize)i * INPUT_SIDE + j) * point_pitch + c) = transformed[i];
        }
    }
}

VECTORIZED static void transform_inputs(struct workspace *workspace, struct view in, int first_tile,
                                        int tile_count)
{
    in.quant.scale = NULL; /* it already is; the constant removes view_load()'s test */
    for (int i = 0; i < tile_count; i++) {
        struct tile_corner corner = locate_tile(first_tile + i, in.width);
        float *out = workspace->inputs + (gsize)i * round_up_to_multiple(in.channels, LANES);
        if (corner.top > 0 && corner.left > 0 && corner.top + OUTPUT_SIDE < in.height &&
            corner.left + OUTPUT_SIDE < in.width)
            transform_input_tile(out, &in, corner, true);
        else
            transform_input_tile(out, &in, corner, false);
    }
}

static void multiply_points(struct workspace *workspace, const struct winograd_weights *self,
                            int tile_count, int first_channel)
{
    int channels = self->matrices[0].shape.segment_length;
    gsize tile_pitch = (gsize)round_up_to_multiple(channels, LANES);
    for (gsize point = 0; point < WINOGRAD_POINTS; point++) {
        const float *inputs = workspace->inputs + point * get_point_pitch(channels);
        gemm_segment rows;
        for (int i = 0; i < BLOCK_TILES; i++)
            rows[i] = inputs + MIN(i, tile_count - 1) * tile_pitch;
        float_matrix_multiply(workspace->sums[point], (struct gemm_input){&rows, tile_count},
                              &self->matrices[point], first_channel);
    }
}

VECTORIZED static void transform_outputs(const struct workspace *workspace,
                                         struct convolution_views views, struct epilogue epilogue,
                                         int first_tile, int tile_count, int first_channel)
{
    int end_channel = MIN(first_channel + GEMM_BLOCK_COLUMNS, views.out.channels);
    for (int tile = 0; tile < tile_count; tile++) {
        struct tile_corner corner = locate_tile(first_tile + tile, views.out.width);
        int height = MIN(OUTPUT_SIDE, views.out.height - corner.top);
        int width = MIN(OUTPUT_SIDE, views.out.width - corner.left);
        for (int c = first_channel; c < end_channel; c += LANES) {
            f32x8 columns[INPUT_SIDE][OUTPUT_SIDE], line[INPUT_SIDE], sums[OUTPUT_SIDE];
            FOR_INPUT_SIDE (j) {
                FOR_INPUT_SIDE (i)
                    line[i] = *(const f32x8 *)&workspace
                                   ->sums[i * INPUT_SIDE + j][tile][c - first_channel];
                transform_output_line(columns[j], line);
            }
            for (int i = 0; i < height; i++) {
                FOR_INPUT_SIDE (j)
                    line[j] = columns[j][i];
                transform_output_line(sums, line);
                gsize pixel = (gsize)(corner.top + i) * views.out.width + corner.left;
                if (width == OUTPUT_SIDE && c + LANES <= views.out.channels)
                    finish_pixels(&views, &epilogue, pixel, OUTPUT_SIDE, c, sums);
                else
                    finish_pixels(&views, &epilogue, pixel, width, c, sums);
            }
        }
    }
}

void winograd_run(const struct winograd_weights *self, struct convolution_views views,
                  struct epilogue epilogue, struct work_part part, void *scratch)
{
    gint64 total = (gint64)round_up_to_multiple(views.out.height, OUTPUT_SIDE) *
                   round_up_to_multiple(views.out.width, OUTPUT_SIDE) / OUTPUT_SIDE / OUTPUT_SIDE;
    int end = (int)(total * (part.index + 1) / part.count);
    for (int first = (int)(total * part.index / part.count); first < end; first += BLOCK_TILES) {
        int tile_count = MIN(BLOCK_TILES, end - first);
        transform_inputs(scratch, views.in, first, tile_count);
        for (int c = 0; c < views.out.channels; c += GEMM_BLOCK_COLUMNS) {
            multiply_points(scratch, self, tile_count, c);
            transform_outputs(scratch, views, epilogue, first, tile_count, c);
        }
    }
}
