#include "train/data/synthesis/skyline.h"

/* The estimate is made on a grid of this many cells, which averages away masts and texture. */
enum { GRID_WIDTH = 64, GRID_HEIGHT = 192, EDGE_ROWS = 2, SEARCH_ROWS = 36 };

/* In levels. Sky must be this much brighter or bluer than the ground, on average. */
static const float MIN_SKY_CONTRAST = 12, MAX_NIGHT_LEVEL = 35;
/* The cost of a step of one row between neighboring columns, in levels. */
static const float STEP_PENALTY = 3;
/*
 * A near ridge has a stronger edge than the hazy one behind it. So an edge's contrast counts up to
 * a limit, in levels, and loses this fraction of what the area above it is darker than the sky.
 */
static const float MAX_EDGE_CONTRAST = 25, DARKNESS_PENALTY = 0.6F;

/* A structure's pixel differs by this many levels from the sky that is this many pixels away. */
enum { MIN_STRUCTURE_CONTRAST = 30, STRUCTURE_PROBE_DISTANCE = 2 };
/* The rows above the skyline that are searched, and how many must be a structure's. */
enum { STRUCTURE_GAP_ROWS = 8, STRUCTURE_SEARCH_ROWS = 40, MIN_STRUCTURE_ROWS = 8 };
/* In columns: added on either side, and the widest interior between two of its edges. */
enum { STRUCTURE_MARGIN = 4, MAX_STRUCTURE_INTERIOR = 48 };
enum { STRUCTURE_DEPTH_ROWS = 160 }; /* how far below the skyline it is assumed to stand */

/* A typical tower, for distances that only have to be plausible. */
static const float FOCAL_LENGTH = 700, CAMERA_HEIGHT_METERS = 250, VISIBILITY_METERS = 25000;
static const float MAX_GROUND_METERS = 15000;

struct grid {
    float levels[GRID_HEIGHT][GRID_WIDTH];
};

/* `weights` sum to 1, and are for R, G and B. */
static void fill_grid(struct grid *cells, const image *reduced, struct color weights)
{
    for (gsize i = 0; i < (gsize)GRID_WIDTH * GRID_HEIGHT; i++) {
        float level = 0;
        for (int c = 0; c < 3; c++)
            level += weights.channels[c] * (float)reduced->pixels[3 * i + c];
        cells->levels[i / GRID_WIDTH][i % GRID_WIDTH] = level;
    }
}

static float average_rows(const struct grid *cells, int column, int first_row, int end_row)
{
    float sum = 0;
    for (int row = first_row; row < end_row; row++)
        sum += cells->levels[CLAMP(row, 0, GRID_HEIGHT - 1)][column];
    return sum / (float)(end_row - first_row);
}

static float average_band(const struct grid *cells, int first_row, int end_row)
{
    float sum = 0;
    for (int column = 0; column < GRID_WIDTH; column++)
        sum += average_rows(cells, column, first_row, end_row);
    return sum / GRID_WIDTH;
}

/* Otsu's split of the rows into sky above and ground below; 0 if there is no sky. */
static int find_dividing_row(const struct grid *cells)
{
    int best_row = 0;
    float best_variance = 0;
    for (int row = EDGE_ROWS; row <= GRID_HEIGHT - EDGE_ROWS; row++) {
        float contrast = average_band(cells, 0, row) - average_band(cells, row, GRID_HEIGHT);
        float variance = contrast * contrast * (float)(row * (GRID_HEIGHT - row));
        if (contrast >= MIN_SKY_CONTRAST && variance > best_variance) {
            best_variance = variance;
            best_row = row;
        }
    }
    return best_row;
}

/* Going up from the ground, the row after which the view stops getting much brighter. */
static int find_brightest_row(const struct grid *cells, int dividing_row)
{
    enum { MAX_DARKER_ROWS = 24 };
    const float min_levels_per_row = 0.6F;
    int best_row = dividing_row;
    for (int row = dividing_row - 1; row >= MAX(0, best_row - MAX_DARKER_ROWS); row--) {
        float gain =
            average_band(cells, row, row + 1) - average_band(cells, best_row, best_row + 1);
        if (gain > min_levels_per_row * (float)(best_row - row))
            best_row = row;
    }
    return best_row;
}

static float score_edge(const struct grid *cells, int column, int row, int sky_row)
{
    float above = average_rows(cells, column, row - EDGE_ROWS, row);
    float below = average_rows(cells, column, row, row + EDGE_ROWS);
    float darkness = MAX(average_rows(cells, column, sky_row, sky_row + 1) - above, 0);
    return MIN(above - below, MAX_EDGE_CONTRAST) - DARKNESS_PENALTY * darkness;
}

/* The smooth path of the best sky-to-ground edges near `dividing_row`, by Viterbi's method. */
static void trace_edge(const struct grid *cells, int dividing_row, int path[GRID_WIDTH])
{
    enum { MAX_PEAK_ROWS = 8 }; /* how far a mountain may rise above the brightest row */
    int sky_row = find_brightest_row(cells, dividing_row);
    int first = MAX(1, sky_row - MAX_PEAK_ROWS);
    int end = MIN(GRID_HEIGHT, dividing_row + SEARCH_ROWS + 1);
    float totals[GRID_WIDTH + 1][GRID_HEIGHT] = {0};
    int previous_rows[GRID_WIDTH][GRID_HEIGHT] = {0};
    for (int column = 0; column < GRID_WIDTH; column++) {
        for (int row = first; row < end; row++) {
            float best = -INFINITY;
            for (int previous = first; previous < end; previous++) {
                float total = totals[column][previous] - STEP_PENALTY * (float)ABS(row - previous);
                if (total > best) {
                    best = total;
                    previous_rows[column][row] = previous;
                }
            }
            totals[column + 1][row] = best + score_edge(cells, column, row, sky_row);
        }
    }
    int row = first;
    for (int candidate = first; candidate < end; candidate++)
        if (totals[GRID_WIDTH][candidate] > totals[GRID_WIDTH][row])
            row = candidate;
    for (int column = GRID_WIDTH - 1; column >= 0; column--) {
        path[column] = row;
        row = previous_rows[column][row];
    }
}

/* The mean color of the cells `offset` rows below the path. */
static struct color average_along_path(const image *reduced, const int path[GRID_WIDTH], int offset)
{
    struct color mean = {0};
    for (int column = 0; column < GRID_WIDTH; column++) {
        int row = CLAMP(path[column] + offset, 0, GRID_HEIGHT - 1);
        for (int c = 0; c < 3; c++)
            mean.channels[c] +=
                (float)reduced->pixels[3 * (row * GRID_WIDTH + column) + c] / 255 / GRID_WIDTH;
    }
    return mean;
}

/* Whether sharp vertical edges rise from the skyline. Clouds and ridges have soft or level ones. */
static bool has_vertical_edges(const image *frame, int x, int ground_row)
{
    int left = MAX(x - STRUCTURE_PROBE_DISTANCE, 0), count = 0,
        end = ground_row - STRUCTURE_GAP_ROWS;
    for (int y = MAX(0, end - STRUCTURE_SEARCH_ROWS); y < end; y++) {
        const guint8 *green = frame->pixels + (gsize)3 * y * frame->width + 1;
        count += ABS(green[(gsize)3 * x] - green[(gsize)3 * left]) >= MIN_STRUCTURE_CONTRAST;
    }
    return count >= MIN_STRUCTURE_ROWS;
}

static void mark_structures(skyline *self, const image *frame)
{
    int previous_edge = -G_MAXINT / 2;
    for (int x = 0; x < frame->width; x++) {
        if (!has_vertical_edges(frame, x, self->columns[x].ground_row))
            continue;
        int first =
            x - previous_edge <= MAX_STRUCTURE_INTERIOR ? previous_edge : x - STRUCTURE_MARGIN;
        for (int i = MAX(0, first); i < MIN(frame->width, x + STRUCTURE_MARGIN); i++)
            self->columns[i].has_structure = true;
        previous_edge = x;
    }
}

/* In rows of the grid, between the centers of its columns. */
static float interpolate_path(const int path[GRID_WIDTH], float fraction)
{
    float position = CLAMP(fraction * GRID_WIDTH - 0.5F, 0, GRID_WIDTH - 1);
    int left = MIN((int)position, GRID_WIDTH - 2);
    return interpolate_linear((float)path[left], (float)path[left + 1], position - (float)left);
}

/* Each cell's darkest value, which leaves out the clouds that drift. */
static image *reduce_frames(const image *const *frames, guint frame_count)
{
    image *darkest = image_resize(frames[0], GRID_WIDTH, GRID_HEIGHT);
    for (guint f = 1; f < frame_count; f++) {
        g_autoptr(image) reduced = image_resize(frames[f], GRID_WIDTH, GRID_HEIGHT);
        for (int i = 0; i < 3 * GRID_WIDTH * GRID_HEIGHT; i++)
            darkest->pixels[i] = MIN(darkest->pixels[i], reduced->pixels[i]);
    }
    return darkest;
}

skyline *skyline_estimate(const image *const *frames, guint frame_count)
{
    const image *frame = frames[0];
    g_autoptr(image) reduced = reduce_frames(frames, frame_count);
    /* Blue separates sky from bright ground, and hardly from a distant ridge. */
    struct grid blue, gray;
    fill_grid(&blue, reduced, (struct color){{0, 0.25F, 0.75F}});
    fill_grid(&gray, reduced, (struct color){{0.3F, 0.4F, 0.3F}});
    int path[GRID_WIDTH] = {0}, dividing_row = find_dividing_row(&blue);
    if (dividing_row)
        trace_edge(&gray, dividing_row, path);

    skyline *self = g_malloc0(sizeof *self + (gsize)frame->width * sizeof *self->columns);
    self->width = frame->width;
    self->is_night = average_band(&blue, 0, GRID_HEIGHT) < MAX_NIGHT_LEVEL;
    self->airlight = average_along_path(reduced, path, -2 * EDGE_ROWS);
    self->haze = average_along_path(reduced, path, EDGE_ROWS);
    if (!dividing_row && !self->is_night) /* the ground is darker than the light on smoke */
        self->airlight = color_from_warmth(0.8F, 0);
    int highest_row = frame->height;
    for (int x = 0; x < frame->width; x++) {
        float grid_row = interpolate_path(path, ((float)x + 0.5F) / (float)frame->width);
        self->columns[x].ground_row = (int)(grid_row * (float)frame->height / GRID_HEIGHT);
        highest_row = MIN(highest_row, self->columns[x].ground_row);
    }
    mark_structures(self, frame);
    self->horizon = dividing_row ? (float)highest_row : -0.1F * (float)frame->height;
    return self;
}

void skyline_write_geometry(const skyline *self, int x, int y, struct view_geometry *geometry)
{
    int size = geometry->size;
    geometry->focal_length = FOCAL_LENGTH;
    geometry->horizon = self->horizon - (float)y;
    geometry->visibility = VISIBILITY_METERS;
    geometry->airlight = self->airlight;
    geometry->haze = self->haze;
    geometry->is_night = self->is_night;
    for (int column = 0; column < size; column++) {
        struct skyline_column source = self->columns[x + column];
        geometry->skyline[column] = CLAMP(source.ground_row - y, 0, size);
        for (int row = 0; row < size; row++) {
            /* Level ground, seen from above. */
            float depression = MAX((float)row - geometry->horizon, 1);
            float meters = MIN(FOCAL_LENGTH * CAMERA_HEIGHT_METERS / depression, MAX_GROUND_METERS);
            if (row < geometry->skyline[column])
                meters = SKY_DISTANCE;
            bool is_hidden =
                source.has_structure && y + row < source.ground_row + STRUCTURE_DEPTH_ROWS;
            geometry->distance[row * size + column] = is_hidden ? 0 : meters;
        }
    }
}
