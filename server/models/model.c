#include "models/model.h"

#include "nn/activation_stats.h"
#include "simd.h"

#include <math.h>

static const char FORMAT_KEY[] = "firetower_format", FORMAT[] = "1", CARD_KEY[] = "card";

static json_t *read_card(const weights *values, GError **error)
{
    const char *format = json_get_string(values->metadata, FORMAT_KEY);
    const char *text = json_get_string(values->metadata, CARD_KEY);
    if (!format || !text)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "this safetensors file has no firetower card; ImageNet weights go to "
                         "PUT /v1/backbones/timm/NAME");
    if (!g_str_equal(format, FORMAT))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "the model file has format %s, and this release reads %s; upgrade it",
                         format, FORMAT);
    g_autoptr(GBytes) bytes = g_bytes_new_static(text, strlen(text));
    return json_parse(bytes, "the model's card", error);
}

model *model_new(json_t *card, weights *values, enum engine_kind kind, GError **error)
{
    g_autoptr(model) m = g_atomic_rc_box_new0(model);
    g_mutex_init(&m->lock);
    m->weights = weights_ref(values);
    m->card = json_incref(card);
    m->config = model_config_from_card(card, error);
    if (!m->config)
        return NULL;
    m->graph = model_config_build_graph(m->config);
    if (!graph_check_weights(m->graph, m->weights, error))
        return NULL;
    m->engine = engine_new(kind, m->graph, m->weights, error);
    return m->engine ? g_steal_pointer(&m) : NULL;
}

model *model_open(GBytes *file, enum engine_kind kind, GError **error)
{
    g_autoptr(weights) values = safetensors_read(file, error);
    json_auto_t *card = values ? read_card(values, error) : NULL;
    return card ? model_new(card, values, kind, error) : NULL;
}

model *model_ref(model *m)
{
    return g_atomic_rc_box_acquire(m);
}

static void model_clear(void *pointer)
{
    model *m = pointer;
    g_clear_pointer(&m->engine, engine_free);
    g_clear_pointer(&m->network, network_free);
    g_mutex_clear(&m->lock);
    g_clear_pointer(&m->weights, weights_unref);
    g_clear_pointer(&m->graph, graph_unref);
    g_clear_pointer(&m->config, model_config_free);
    json_decref(m->card);
}

void model_unref(model *m)
{
    g_atomic_rc_box_release_full(m, model_clear);
}

bool model_reads_background(const model *m)
{
    return m->config->backbone->reads_background;
}

static void *reject_single_image(GError **error)
{
    return fail_null(error, ERROR_INVALID_ARGUMENT,
                     "this is a camera model, which compares a frame with earlier ones; give it to "
                     "a camera or to `firetower replay`");
}

const network *model_get_network(model *m, GError **error)
{
    if (model_reads_background(m))
        return reject_single_image(error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&m->lock);
    if (!m->network)
        m->network = network_new(m->graph, m->weights,
                                 (struct frozen_layers){.stage_count = BACKBONE_STAGES}, error);
    return m->network;
}

GBytes *model_write(json_t *card, const weights *values, GError **error)
{
    g_autoptr(model_config) config = model_config_from_card(card, error);
    if (!config)
        return NULL;
    g_autoptr(graph) g = model_config_build_graph(config);
    g_autoptr(weights) stored = weights_new();
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        const struct weight *weight =
            weights_require(values, parameter->name, parameter->shape, error);
        if (!weight)
            return NULL;
        if (parameter->shape.rank > 1)
            weights_link_fp16(stored, parameter->name, weight);
        else
            weights_link(stored, parameter->name, weight);
    }
    for (guint i = 0; i < g->nodes->len; i++)
        activation_stats_link(stored, values, g->nodes->pdata[i]);
    json_object_set_new(card, "parameters", json_integer((json_int_t)graph_count_trainable(g)));
    g_autofree char *text = json_dumps(card, JSON_COMPACT);
    json_object_set_new(stored->metadata, FORMAT_KEY, json_string(FORMAT));
    json_object_set_new(stored->metadata, CARD_KEY, json_string(text));
    return safetensors_write(stored);
}

/* (value / 255 - mean) / deviation */
const struct color_transform model_input_transform = {
    {1 / (255 * 0.229F), 1 / (255 * 0.224F), 1 / (255 * 0.225F)},
    {-0.485F / 0.229F, -0.456F / 0.224F, -0.406F / 0.225F},
};

void model_denormalize(const float *input, guint8 *pixels, gsize pixel_count)
{
    for (gsize i = 0; i < 3 * pixel_count; i++) {
        float value =
            (input[i] - model_input_transform.shift[i % 3]) / model_input_transform.scale[i % 3];
        pixels[i] = (guint8)lroundf(fminf(fmaxf(value, 0), 255));
    }
}

VECTORIZED void model_normalize(const guint8 *pixels, float *input, gsize pixel_count)
{
    for (gsize i = 0; i < 3 * pixel_count; i += 3)
        for (int c = 0; c < 3; c++)
            input[i + c] = (float)pixels[i + c] * model_input_transform.scale[c] +
                           model_input_transform.shift[c];
}

static int round_up_to_stride(int length)
{
    return (length + NETWORK_STRIDE - 1) / NETWORK_STRIDE * NETWORK_STRIDE;
}

/* Pads `source` with zeros to [rows,pitch,BACKGROUND_CHANNELS]. */
static void copy_background(const background_input *source, float *output, int pitch, int rows)
{
    gsize output_pitch = (gsize)pitch * BACKGROUND_CHANNELS;
    gsize source_pitch = (gsize)source->width * BACKGROUND_CHANNELS;
    for (int y = 0; y < rows; y++, output += output_pitch) {
        gsize count = y < source->height ? MIN(output_pitch, source_pitch) : 0;
        if (count)
            memcpy(output, source->values + y * source_pitch, count * sizeof *output);
        memset(output + count, 0, (output_pitch - count) * sizeof *output);
    }
}

inference_context *model_begin_inference(const model *m, const image *input,
                                         const background_input *difference, int width, int height,
                                         GError **error)
{
    if (model_reads_background(m) && !difference)
        return reject_single_image(error);
    int pitch = round_up_to_stride(width), rows = round_up_to_stride(height);
    inference_context *context = inference_begin(m->engine, rows, pitch, error);
    if (!context)
        return NULL;
    if (model_reads_background(m))
        copy_background(difference,
                        context->inputs[graph_find_input(m->graph, BACKGROUND_INPUT_NAME)],
                        pitch / BACKGROUND_STRIDE, rows / BACKGROUND_STRIDE);
    struct region all = {0, 0, (float)input->width, (float)input->height};
    image_resample_floats(input, all, model_input_transform, context->inputs[0], pitch, width,
                          height);
    float gray[3];
    model_normalize((guint8[]){PADDING_GRAY, PADDING_GRAY, PADDING_GRAY}, gray, 1);
    for (gsize y = 0; y < (gsize)rows; y++)
        for (gsize x = y < (gsize)height ? width : 0; x < (gsize)pitch; x++)
            memcpy(context->inputs[0] + 3 * (y * pitch + x), gray, sizeof gray);
    return context;
}

bool model_check_finite(float value, const char *output_name, GError **error)
{
    return isfinite(value) ||
           fail(error, ERROR_INTERNAL, "the model produced NaN or infinity in output '%s'",
                output_name);
}
