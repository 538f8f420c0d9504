/*
 * Matrix products for AVX2, in float32 and int8. The left matrix is given by pointers, so that a
 * convolution reads its input in place: each row consists of segments of one length. The right
 * matrix is packed once, and any thread may then read it.
 */
#pragma once

#include "simd.h"

#include <glib.h>

/* Loads that a kernel does not use may overlap another thread's stores. */
#ifdef __x86_64__
#define AVX2_KERNEL __attribute__((target("avx2,fma"), no_sanitize("thread")))
/* Fixes the order of a kernel's instructions, which the compiler would trade for spills. */
#define KEEP_IN_REGISTER(vector)                                                                   \
    do {                                                                                           \
        auto copy = (vector); /* an array element as the operand would stay in memory */           \
        __asm__ volatile("" : "+x"(copy));                                                         \
        (vector) = copy;                                                                           \
    } while (0)
#else
#define AVX2_KERNEL
#define KEEP_IN_REGISTER(vector) (void)(vector)
#endif

/* One call computes a block of at most this size, which stays in the L1 cache. */
enum { GEMM_BLOCK_ROWS = 96, GEMM_BLOCK_COLUMNS = 48, GEMM_ROW_MULTIPLE = 12 };

typedef float gemm_float_row[GEMM_BLOCK_COLUMNS];
typedef gint32 gemm_integer_row[GEMM_BLOCK_COLUMNS];
typedef const void *gemm_segment[GEMM_BLOCK_ROWS]; /* where the segment starts in each row */

/* The pointers are valid up to the next multiple of GEMM_ROW_MULTIPLE rows. */
struct gemm_input {
    gemm_segment *segments;
    int row_count;
};

/* Of the right matrix, whose plain form is [column_count,segment_count,segment_length]. */
struct gemm_shape {
    int column_count, segment_count, segment_length;
};

struct float_matrix {
    struct gemm_shape shape;
    float *panels;
};

struct float_matrix float_matrix_pack(const float *plain, struct gemm_shape shape);
void float_matrix_clear(struct float_matrix *matrix);

/*
 * Computes the block of columns from `first_column`, a multiple of GEMM_BLOCK_COLUMNS. `sums` needs
 * rows up to the next multiple of GEMM_ROW_MULTIPLE.
 */
void float_matrix_multiply(gemm_float_row *sums, struct gemm_input input,
                           const struct float_matrix *matrix, int first_column);

struct int8_matrix {
    struct gemm_shape shape;
    struct int8_panel *panels;
};

/* No weight's magnitude may exceed 64. The left matrix is uint8, less `zero_point`. */
struct int8_matrix int8_matrix_pack(const gint8 *plain, struct gemm_shape shape, int zero_point);
void int8_matrix_clear(struct int8_matrix *matrix);

/* As float_matrix_multiply(). It reads up to three bytes past each segment. */
void int8_matrix_multiply(gemm_integer_row *sums, struct gemm_input input,
                          const struct int8_matrix *matrix, int first_column);
