/*
 * Dense convolution without oneDNN, for CPUs whose best instruction set is AVX2. It fuses every
 * activation, and writes into a channel slice. The compiled graph owns each one; it is immutable,
 * so several threads may run disjoint parts of it.
 */
#pragma once

#include "nn/compiled/gemm.h"
#include "nn/compiled/kernels.h"

struct direct_convolution *direct_convolution_new(const struct compiled_graph *compiled,
                                                  const struct fused_op *op);
void direct_convolution_free(struct direct_convolution *conv);

/* For each thread. */
gsize direct_convolution_get_scratch_bytes(const struct direct_convolution *conv);

/* Part `index` of `count` equal ones. The result does not depend on `count`. */
struct work_part {
    int index, count;
};

/* `views.in` is contiguous. */
void direct_convolution_run(const struct direct_convolution *conv, struct convolution_views views,
                            struct work_part part, void *scratch);
