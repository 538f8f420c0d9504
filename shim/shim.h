/*
 * LibTorch for C: tensors, autograd and devices. It knows no model.
 *
 * A scope owns every tensor made in it, and closing the scope frees them. Operations take the scope
 * first, borrow their inputs (which may belong to any open scope) and return a handle, so
 * expressions nest. One thread uses a scope at a time.
 *
 * Errors are sticky: a scope keeps its first failure, and later operations return NULL without
 * running. Check scope_error() before trusting a value that you read. No exception leaves this
 * interface.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
#define SHIM_NOEXCEPT noexcept
extern "C" {
#else
#define SHIM_NOEXCEPT
#endif

typedef struct scope scope;
typedef struct tensor tensor;

enum { SHAPE_MAX_RANK = 5 };

struct shape {
    int rank;
    int64_t sizes[SHAPE_MAX_RANK];
};

#define SHAPE(...)                                                                                 \
    ((struct shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

/* A square sliding window. */
struct window {
    int kernel, stride, padding, dilation;
};

/* The process */

int shim_gpu_count(void) SHIM_NOEXCEPT;
bool shim_cpu_has_bfloat16(void) SHIM_NOEXCEPT;
bool shim_gpu_has_bfloat16(int gpu) SHIM_NOEXCEPT;
/* Applies to the calling thread: how many threads its operations use. */
void shim_set_thread_count(int count) SHIM_NOEXCEPT;
int64_t shim_count_live_tensors(void) SHIM_NOEXCEPT;

/* Scopes */

struct scope_options {
    bool gradients; /* operations are recorded for t_backward() */
    bool bfloat16;  /* convolutions compute in bfloat16 */
    bool on_gpu;
    int gpu;
};

scope *scope_open(struct scope_options options) SHIM_NOEXCEPT;
void scope_close(scope *s) SHIM_NOEXCEPT;
/* NULL if no operation has failed. The scope owns the text. */
const char *scope_error(const scope *s) SHIM_NOEXCEPT;
/* Seeds the generator behind t_dropout(), which the process shares. */
void scope_seed(scope *s, uint64_t seed) SHIM_NOEXCEPT;

/* Host transfers. Data is row-major and always copied. Only reading waits for a GPU. */

tensor *t_from_floats(scope *s, const float *data, struct shape shape) SHIM_NOEXCEPT;
tensor *t_from_indices(scope *s, const int64_t *data, int64_t count) SHIM_NOEXCEPT;
/* A leaf tensor, stored channels-last if it has four dimensions. */
tensor *t_parameter(scope *s, tensor *values, bool trainable) SHIM_NOEXCEPT;
tensor *t_zeros_like(scope *s, tensor *x) SHIM_NOEXCEPT;
bool t_read(scope *s, tensor *x, float *out, int64_t count) SHIM_NOEXCEPT;
/* NaN on failure. */
float t_item(scope *s, tensor *x) SHIM_NOEXCEPT;
/* 0 for NULL or a missing dimension. */
int64_t t_size(const tensor *x, int dim) SHIM_NOEXCEPT;
/* Drops the handle's reference to its storage before the scope closes. Using it afterwards fails.
 */
void t_release(tensor *x) SHIM_NOEXCEPT;

/* Shapes */

tensor *t_reshape(scope *s, tensor *x, struct shape shape) SHIM_NOEXCEPT;
tensor *t_permute(scope *s, tensor *x, struct shape order) SHIM_NOEXCEPT;
tensor *t_transpose(scope *s, tensor *x, int dim, int other_dim) SHIM_NOEXCEPT;
tensor *t_narrow(scope *s, tensor *x, int dim, int64_t start, int64_t length) SHIM_NOEXCEPT;
tensor *t_index_select(scope *s, tensor *x, tensor *indices) SHIM_NOEXCEPT;
/* result[i] = max(0, values[j] for every j with indices[j] == i), for i < length. */
tensor *t_scatter_max(scope *s, tensor *values, tensor *indices, int64_t length) SHIM_NOEXCEPT;
tensor *t_cat(scope *s, tensor *const *parts, int count, int dim) SHIM_NOEXCEPT;

/* Arithmetic, with broadcasting */

tensor *t_add(scope *s, tensor *a, tensor *b) SHIM_NOEXCEPT;
tensor *t_sub(scope *s, tensor *a, tensor *b) SHIM_NOEXCEPT;
tensor *t_mul(scope *s, tensor *a, tensor *b) SHIM_NOEXCEPT;
tensor *t_div(scope *s, tensor *a, tensor *b) SHIM_NOEXCEPT;
tensor *t_minimum(scope *s, tensor *a, tensor *b) SHIM_NOEXCEPT;
tensor *t_maximum(scope *s, tensor *a, tensor *b) SHIM_NOEXCEPT;
tensor *t_matmul(scope *s, tensor *a, tensor *b) SHIM_NOEXCEPT;
tensor *t_mul_scalar(scope *s, tensor *x, double factor) SHIM_NOEXCEPT;
tensor *t_add_scalar(scope *s, tensor *x, double offset) SHIM_NOEXCEPT;
tensor *t_pow(scope *s, tensor *x, double exponent) SHIM_NOEXCEPT;
tensor *t_exp(scope *s, tensor *x) SHIM_NOEXCEPT;
tensor *t_atan(scope *s, tensor *x) SHIM_NOEXCEPT;
tensor *t_relu(scope *s, tensor *x) SHIM_NOEXCEPT;
tensor *t_sigmoid(scope *s, tensor *x) SHIM_NOEXCEPT;
tensor *t_log_sigmoid(scope *s, tensor *x) SHIM_NOEXCEPT;
tensor *t_log_softmax(scope *s, tensor *x, int dim) SHIM_NOEXCEPT;
tensor *t_to_float(scope *s, tensor *x) SHIM_NOEXCEPT;

/* Reductions. Those along a dimension keep it, with size 1. */

tensor *t_sum(scope *s, tensor *x) SHIM_NOEXCEPT;
tensor *t_mean(scope *s, tensor *x) SHIM_NOEXCEPT;
tensor *t_sum_dim(scope *s, tensor *x, int dim) SHIM_NOEXCEPT;
tensor *t_mean_dim(scope *s, tensor *x, int dim) SHIM_NOEXCEPT;
tensor *t_amax(scope *s, tensor *x, int dim) SHIM_NOEXCEPT;
tensor *t_logsumexp(scope *s, tensor *x, int dim) SHIM_NOEXCEPT;

/* Layers, on [N,C,H,W] */

enum activation { ACT_NONE, ACT_RELU, ACT_SILU, ACT_SIGMOID, ACT_GELU };

struct batch_norm {
    tensor *weight, *bias, *mean, *variance;
    double epsilon, momentum;
    bool training;              /* use the batch's statistics, and update the running ones */
    enum activation activation; /* fused; applied to the result */
};

/* `bias` may be NULL. */
tensor *t_conv2d(scope *s, tensor *x, tensor *weight, tensor *bias, struct window window,
                 int groups) SHIM_NOEXCEPT;
tensor *t_reflection_pad2d(scope *s, tensor *x, int padding) SHIM_NOEXCEPT;
tensor *t_batch_norm(scope *s, tensor *x, struct batch_norm norm) SHIM_NOEXCEPT;
/* Over each pixel's channels. */
tensor *t_layer_norm(scope *s, tensor *x, tensor *weight, tensor *bias,
                     double epsilon) SHIM_NOEXCEPT;
tensor *t_activate(scope *s, tensor *x, enum activation activation) SHIM_NOEXCEPT;
tensor *t_max_pool2d(scope *s, tensor *x, struct window window) SHIM_NOEXCEPT;
tensor *t_avg_pool2d(scope *s, tensor *x, struct window window) SHIM_NOEXCEPT;
tensor *t_global_avg_pool(scope *s, tensor *x) SHIM_NOEXCEPT;
tensor *t_upsample_nearest(scope *s, tensor *x, int factor) SHIM_NOEXCEPT;
tensor *t_upsample_bilinear(scope *s, tensor *x, int factor) SHIM_NOEXCEPT;
tensor *t_dropout(scope *s, tensor *x, double rate) SHIM_NOEXCEPT;

/* Autograd and optimizers */

struct adam_step {
    double learning_rate, beta1, beta2, epsilon;
    double weight_decay; /* decoupled, as in AdamW */
    int64_t step;        /* from 1 */
};

struct sgd_step {
    double learning_rate, momentum, weight_decay; /* with Nesterov momentum */
};

tensor *t_detach(scope *s, tensor *x) SHIM_NOEXCEPT;
/* The identity in the forward pass; clamps negative gradients to 0 in the backward pass. */
tensor *t_rectify_gradient(scope *s, tensor *x) SHIM_NOEXCEPT;
/* Of the scalar `y` with respect to `x`. It may be called again, and touches no parameter. */
tensor *t_gradient(scope *s, tensor *y, tensor *x) SHIM_NOEXCEPT;
void t_backward(scope *s, tensor *loss) SHIM_NOEXCEPT;
/* Moves a parameter's gradient into the scope. NULL, without an error, if it has none. */
tensor *t_take_gradient(scope *s, tensor *parameter) SHIM_NOEXCEPT;

/* These change `count` tensors at once, in place. */

/* Scales them to a total norm of at most `max_norm`; returns the norm before clipping. */
tensor *t_clip_grad_norm(scope *s, tensor *const *tensors, int count,
                         double max_norm) SHIM_NOEXCEPT;
void t_fused_adamw(scope *s, tensor *const *parameters, tensor *const *gradients,
                   tensor *const *means, tensor *const *variances, int count,
                   struct adam_step step) SHIM_NOEXCEPT;
void t_fused_sgd(scope *s, tensor *const *parameters, tensor *const *gradients,
                 tensor *const *velocities, int count, struct sgd_step step) SHIM_NOEXCEPT;
/* x += weight * (target - x) */
void t_foreach_lerp(scope *s, tensor *const *tensors, tensor *const *targets, int count,
                    double weight) SHIM_NOEXCEPT;

/*
 * CUDA graphs: the kernels that a function launches, captured once and replayed with one launch.
 * All graphs share one memory pool, so outputs and gradients are valid only until the next replay
 * of any graph.
 */

typedef struct cuda_graph cuda_graph;

struct tensor_function {
    /* Must not copy between host and device. It may leave some outputs NULL. */
    void (*run)(scope *s, void *context, tensor *const *inputs, tensor **outputs);
    void *context;
    int input_count, output_count;
    tensor *const *parameters;
    int parameter_count;
};

/* Computes nothing. This thread must have run `function` on inputs shaped like `example_inputs`. */
cuda_graph *cuda_graph_capture(scope *s, struct tensor_function function,
                               tensor *const *example_inputs) SHIM_NOEXCEPT;
void cuda_graph_replay(scope *s, cuda_graph *graph, tensor *const *inputs,
                       tensor **outputs) SHIM_NOEXCEPT;
/* t_backward() stops at a replay's outputs. This continues from them to the parameters. */
void cuda_graph_replay_backward(scope *s, cuda_graph *graph) SHIM_NOEXCEPT;
void cuda_graph_free(cuda_graph *graph) SHIM_NOEXCEPT;

#ifdef __cplusplus
}
#endif
