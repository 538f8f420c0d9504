#include "cameras/signature.h"

#include <math.h>

enum { MAX_SHIFT = 2, MIN_TEXTURED_BLOCKS = 8, MAX_OVERLAY_ROWS = HASH_GRID_ROWS / 3 };

/* An edge value is EDGE_SCALE * g / (|g| + GRADIENT_KNEE), for a gradient of g luma levels. */
static const float EDGE_SCALE = 63, GRADIENT_KNEE = 4;
static const float MIN_BLOCK_ENERGY = 0.02F * 63 * 63 * EDGE_BLOCK_SIZE * EDGE_BLOCK_SIZE;
static const float MIN_BLOCK_CORRELATION = 0.6F;
static const float MAX_BLANK_CONTRAST = 6; /* luma levels */

struct thumbnail {
    float luma[EDGE_MAP_HEIGHT][EDGE_MAP_WIDTH];
};

struct block_sums {
    int values[EDGE_BLOCK_ROWS][EDGE_BLOCK_COLUMNS];
};

static void compute_thumbnail(struct thumbnail *thumbnail, const image *pixels)
{
    g_autoptr(image) resized = image_resize(pixels, EDGE_MAP_WIDTH, EDGE_MAP_HEIGHT);
    const guint8 *rgb = resized->pixels;
    for (int y = 0; y < EDGE_MAP_HEIGHT; y++)
        for (int x = 0; x < EDGE_MAP_WIDTH; x++, rgb += 3)
            thumbnail->luma[y][x] =
                0.299F * (float)rgb[0] + 0.587F * (float)rgb[1] + 0.114F * (float)rgb[2];
}

static int compute_brightness(const struct thumbnail *thumbnail)
{
    int histogram[256] = {0};
    for (int y = 0; y < EDGE_MAP_HEIGHT; y++)
        for (int x = 0; x < EDGE_MAP_WIDTH; x++)
            histogram[(int)thumbnail->luma[y][x]]++;
    int level = 255;
    for (int count = histogram[level]; count < EDGE_MAP_WIDTH * EDGE_MAP_HEIGHT / 10;)
        count += histogram[--level];
    return level;
}

/*
 * Averaging over cells removes sensor noise, and comparing each with its neighbors removes smooth
 * shading. The top and bottom rows are skipped, since overlays are drawn there.
 */
static bool is_blank(const struct thumbnail *thumbnail)
{
    enum { CELL = 6, COLUMNS = EDGE_MAP_WIDTH / CELL, ROWS = EDGE_MAP_HEIGHT / CELL, MARGIN = 2 };
    float means[ROWS][COLUMNS] = {0};
    for (int y = 0; y < EDGE_MAP_HEIGHT; y++)
        for (int x = 0; x < EDGE_MAP_WIDTH; x++)
            means[y / CELL][x / CELL] += thumbnail->luma[y][x] / (CELL * CELL);
    for (int y = MARGIN; y < ROWS - MARGIN; y++) {
        bool has_vertical_neighbors = y > MARGIN && y < ROWS - MARGIN - 1;
        for (int x = 1; x < COLUMNS - 1; x++) {
            float horizontal = means[y][x] - (means[y][x - 1] + means[y][x + 1]) / 2;
            float vertical = means[y][x] - (means[y - 1][x] + means[y + 1][x]) / 2;
            if (fabsf(horizontal) > MAX_BLANK_CONTRAST ||
                (has_vertical_neighbors && fabsf(vertical) > MAX_BLANK_CONTRAST))
                return false;
        }
    }
    return true;
}

/* With the kernel [1 2 1] / 4, so that a shift of half a cell leaves the edges correlated. */
static void blur_thumbnail(struct thumbnail *thumbnail)
{
    struct thumbnail vertical;
    for (int y = 0; y < EDGE_MAP_HEIGHT; y++) {
        const float *above = thumbnail->luma[MAX(y - 1, 0)];
        const float *below = thumbnail->luma[MIN(y + 1, EDGE_MAP_HEIGHT - 1)];
        for (int x = 0; x < EDGE_MAP_WIDTH; x++)
            vertical.luma[y][x] = (above[x] + 2 * thumbnail->luma[y][x] + below[x]) / 4;
    }
    for (int y = 0; y < EDGE_MAP_HEIGHT; y++) {
        const float *row = vertical.luma[y];
        for (int x = 0; x < EDGE_MAP_WIDTH; x++)
            thumbnail->luma[y][x] =
                (row[MAX(x - 1, 0)] + 2 * row[x] + row[MIN(x + 1, EDGE_MAP_WIDTH - 1)]) / 4;
    }
}

/* Each block's row is centered on zero, which removes vignetting and a tilted horizon. */
static void compute_edges(struct edge_map *map, const struct thumbnail *thumbnail)
{
    for (int y = 0; y < EDGE_MAP_HEIGHT; y++) {
        float row[EDGE_MAP_WIDTH] = {0}, means[EDGE_BLOCK_COLUMNS] = {0};
        for (int x = 1; x < EDGE_MAP_WIDTH - 1; x++) {
            float gradient = thumbnail->luma[y][x + 1] - thumbnail->luma[y][x - 1];
            row[x] = EDGE_SCALE * gradient / (fabsf(gradient) + GRADIENT_KNEE);
            means[x / EDGE_BLOCK_SIZE] += row[x] / EDGE_BLOCK_SIZE;
        }
        for (int x = 0; x < EDGE_MAP_WIDTH; x++)
            map->values[y][x] = (gint8)(row[x] - means[x / EDGE_BLOCK_SIZE]);
    }
}

static guint64 mix_hash(guint64 hash, guint64 word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

static guint64 hash_bytes(guint64 hash, const guint8 *bytes, gsize size)
{
    gsize i = 0;
    for (guint64 word; i + sizeof word <= size; i += sizeof word) {
        memcpy(&word, bytes + i, sizeof word);
        hash = mix_hash(hash, word);
    }
    for (; i < size; i++)
        hash = mix_hash(hash, bytes[i]);
    return hash;
}

static void compute_hashes(struct signature *signature, const image *pixels)
{
    guint64 cells[HASH_GRID_ROWS][HASH_GRID_COLUMNS] = {0};
    gsize width = (gsize)pixels->width, height = (gsize)pixels->height;
    for (gsize y = 0; y < height; y++) {
        guint64 *row = cells[y * HASH_GRID_ROWS / height];
        for (gsize column = 0; column < HASH_GRID_COLUMNS; column++) {
            gsize left = width * column / HASH_GRID_COLUMNS;
            gsize right = width * (column + 1) / HASH_GRID_COLUMNS;
            row[column] = hash_bytes(row[column] + 1, pixels->pixels + 3 * (y * width + left),
                                     3 * (right - left));
        }
    }
    for (int row = 0; row < HASH_GRID_ROWS; row++)
        for (int column = 0; column < HASH_GRID_COLUMNS; column++)
            signature->hashes.cells[row][column] = (guint32)cells[row][column];
    signature->fingerprint = (gint64)(hash_bytes(0, (guint8 *)cells, sizeof cells) >> 12 | 1);
}

void signature_compute(struct signature *signature, const image *pixels)
{
    struct thumbnail thumbnail;
    compute_thumbnail(&thumbnail, pixels);
    *signature = (struct signature){.brightness = compute_brightness(&thumbnail),
                                    .is_blank = is_blank(&thumbnail)};
    blur_thumbnail(&thumbnail);
    compute_edges(&signature->edges, &thumbnail);
    compute_hashes(signature, pixels);
}

/* For each block of `a`, its dot product with the block of `b` that is shifted by that much. */
static struct block_sums correlate_blocks(const struct edge_map *a, const struct edge_map *b,
                                          int shift_x, int shift_y)
{
    int columns[EDGE_BLOCK_ROWS][EDGE_MAP_WIDTH] = {0};
    int left = MAX(0, -shift_x), right = MIN(EDGE_MAP_WIDTH, EDGE_MAP_WIDTH - shift_x);
    for (int y = MAX(0, -shift_y); y < MIN(EDGE_MAP_HEIGHT, EDGE_MAP_HEIGHT - shift_y); y++) {
#pragma omp simd
        for (int x = left; x < right; x++)
            columns[y / EDGE_BLOCK_SIZE][x] +=
                a->values[y][x] * b->values[y + shift_y][x + shift_x];
    }
    struct block_sums sums = {0};
    for (int row = 0; row < EDGE_BLOCK_ROWS; row++)
        for (int x = 0; x < EDGE_MAP_WIDTH; x++)
            sums.values[row][x / EDGE_BLOCK_SIZE] += columns[row][x];
    return sums;
}

/* The blocks that are textured in either map and not masked; the others have a norm of 0. */
struct block_norms {
    float values[EDGE_BLOCK_ROWS][EDGE_BLOCK_COLUMNS];
    int count;
};

static struct block_norms compute_block_norms(const struct edge_map *reference,
                                              const struct edge_map *frame)
{
    struct block_sums reference_energy = correlate_blocks(reference, reference, 0, 0);
    struct block_sums frame_energy = correlate_blocks(frame, frame, 0, 0);
    struct block_norms norms = {0};
    for (int row = 0; row < EDGE_BLOCK_ROWS; row++) {
        for (int column = 0; column < EDGE_BLOCK_COLUMNS; column++) {
            float a = (float)reference_energy.values[row][column];
            float b = (float)frame_energy.values[row][column];
            if (reference->is_masked[row][column] || MAX(a, b) < MIN_BLOCK_ENERGY)
                continue;
            norms.values[row][column] = sqrtf(a * b) + 1;
            norms.count++;
        }
    }
    return norms;
}

/* Also sums the correlations, which vary more finely with the shift than the count does. */
static int count_correlated_blocks(const struct block_sums *products,
                                   const struct block_norms *norms, float *correlation_sum)
{
    int count = 0;
    for (int row = 0; row < EDGE_BLOCK_ROWS; row++) {
        for (int column = 0; column < EDGE_BLOCK_COLUMNS; column++) {
            float norm = norms->values[row][column];
            float correlation = norm > 0 ? (float)products->values[row][column] / norm : 0;
            count += correlation > MIN_BLOCK_CORRELATION;
            *correlation_sum += correlation;
        }
    }
    return count;
}

struct edge_match edge_map_match(const struct edge_map *reference, const struct edge_map *frame)
{
    struct block_norms norms = compute_block_norms(reference, frame);
    /* With so little texture in both, nothing shows that they differ. */
    if (norms.count < MIN_TEXTURED_BLOCKS)
        return (struct edge_match){.similarity = MIN_VIEW_SIMILARITY};

    struct edge_match best = {0};
    float best_sum = 0;
    for (int shift_y = -MAX_SHIFT; shift_y <= MAX_SHIFT; shift_y++) {
        for (int shift_x = -MAX_SHIFT; shift_x <= MAX_SHIFT; shift_x++) {
            struct block_sums products = correlate_blocks(reference, frame, shift_x, shift_y);
            float sum = 0;
            int count = count_correlated_blocks(&products, &norms, &sum);
            if (sum > best_sum) {
                best_sum = sum;
                best = (struct edge_match){(float)count / (float)norms.count, shift_x, shift_y};
            }
        }
    }
    return best;
}

bool edge_map_is_textured(const struct edge_map *map)
{
    return compute_block_norms(map, map).count >= MIN_TEXTURED_BLOCKS;
}

void edge_map_blend(struct edge_map *reference, const struct edge_map *frame,
                    struct edge_match match, float weight)
{
    struct edge_map previous = *reference;
    for (int y = 0; y < EDGE_MAP_HEIGHT; y++) {
        for (int x = 0; x < EDGE_MAP_WIDTH; x++) {
            int source_x = x - match.shift_x, source_y = y - match.shift_y;
            bool is_inside = source_x >= 0 && source_x < EDGE_MAP_WIDTH && source_y >= 0 &&
                             source_y < EDGE_MAP_HEIGHT;
            float current = frame->values[y][x];
            float old = is_inside ? (float)previous.values[source_y][source_x] : current;
            reference->values[y][x] = (gint8)lrintf(old + weight * (current - old));
        }
    }
}

/* The index of the cell that contains `fraction`, among `count` cells. */
static int locate_cell(float fraction, int count)
{
    return CLAMP((int)(fraction * (float)count), 0, count - 1);
}

void edge_map_set_mask(struct edge_map *map, const GArray *boxes)
{
    memset(map->is_masked, 0, sizeof map->is_masked);
    int masked_count = 0;
    for (guint i = 0; i < boxes->len; i++) {
        struct box box = g_array_index(boxes, struct box, i);
        for (int row = locate_cell(box.y_min, EDGE_BLOCK_ROWS);
             row <= locate_cell(box.y_max, EDGE_BLOCK_ROWS); row++) {
            for (int column = locate_cell(box.x_min, EDGE_BLOCK_COLUMNS);
                 column <= locate_cell(box.x_max, EDGE_BLOCK_COLUMNS); column++) {
                masked_count += !map->is_masked[row][column];
                map->is_masked[row][column] = true;
            }
        }
    }
    /* The rest of the frame would be too little to recognize it by. */
    if (masked_count > EDGE_BLOCK_ROWS * EDGE_BLOCK_COLUMNS * 2 / 3)
        memset(map->is_masked, 0, sizeof map->is_masked);
}

static bool has_row_changed(const struct hash_grid *previous, const struct hash_grid *current,
                            int row, float x_min, float x_max)
{
    for (int column = locate_cell(x_min, HASH_GRID_COLUMNS);
         column <= locate_cell(x_max, HASH_GRID_COLUMNS); column++)
        if (previous->cells[row][column] != current->cells[row][column])
            return true;
    return false;
}

bool hash_grid_is_repeat(const struct hash_grid *previous, const struct hash_grid *current,
                         const GArray *boxes)
{
    int changed_row_count = 0;
    for (int row = 0; row < HASH_GRID_ROWS; row++) {
        if (!has_row_changed(previous, current, row, 0, 1))
            continue;
        bool is_central = row >= HASH_GRID_ROWS / 4 && row < HASH_GRID_ROWS * 3 / 4;
        if (is_central || ++changed_row_count > MAX_OVERLAY_ROWS)
            return false;
    }
    for (guint i = 0; i < boxes->len; i++) {
        struct box box = g_array_index(boxes, struct box, i);
        int row = locate_cell((box.y_min + box.y_max) / 2, HASH_GRID_ROWS);
        if (has_row_changed(previous, current, row, box.x_min, box.x_max))
            return false;
    }
    return true;
}
