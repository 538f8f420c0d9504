/*
 * Usage: probe IN OUT
 * Runs one component of the server on the tensors in a safetensors file, and writes its results to
 * another. IN's metadata has a JSON `request`, whose `component` says which.
 */
#include "eval/coco.h"
#include "models/afn/afn.h"
#include "models/explain.h"
#include "models/ffdet/ffdet.h"
#include "train/optimizer.h"
#include "train/train_config.h"

#include <stdio.h>

static void put_tensor(scope *s, weights *out, const char *name, tensor *x)
{
    struct shape shape = {0};
    for (; shape.rank < SHAPE_MAX_RANK && t_size(x, shape.rank); shape.rank++)
        shape.sizes[shape.rank] = t_size(x, shape.rank);
    float *values = g_new0(float, shape_numel(shape));
    t_read(s, x, values, (int64_t)shape_numel(shape));
    weights_put(out, name, shape, values);
}

static void run_network(scope *s, const network *net, const weights *in, bool training,
                        tensor **outputs, weights *out)
{
    tensor *inputs[GRAPH_MAX_INPUTS];
    for (int i = 0; i < net->graph->input_count; i++) {
        const struct weight *stored = weights_find(in, i ? net->graph->inputs[i].name : "images");
        g_autofree float *values = weight_to_floats(stored);
        inputs[i] = t_from_floats(s, values, stored->shape);
    }
    network_forward(s, net, inputs, (struct forward_options){.outputs = ~0U, .training = training},
                    outputs);
    for (int i = 0; i < GRAPH_MAX_OUTPUTS; i++)
        if (outputs[i])
            put_tensor(s, out, graph_name(net->graph, "output.%d", i), outputs[i]);
}

/* A backbone with timm's weights: its stages' features. */
static bool probe_backbone(json_t *request, const weights *in, weights *out, GError **error)
{
    const struct backbone *backbone = backbone_find(json_get_string(request, "backbone"), error);
    if (!backbone)
        return false;
    g_autoptr(graph) g = graph_new();
    g->input->channels = (int)weights_find(in, "images")->shape.sizes[1];
    struct features features =
        backbone_build(g, backbone, g->input, (struct backbone_options){.for_classifier = true});
    g->outputs[0] = features.stage[BACKBONE_STAGES];
    g_autoptr(weights) values = graph_initial_weights(g, 0);
    g_autoptr(network) net = backbone_load(g, values, in, error)
                                 ? network_new(g, values, (struct frozen_layers){0}, error)
                                 : NULL;
    g_autoptr(scope) s = scope_open((struct scope_options){0});
    tensor *outputs[GRAPH_MAX_OUTPUTS];
    if (net)
        run_network(s, net, in, false, outputs, out);
    return net && scope_check(s, error);
}

static struct loss classifier_loss(scope *s, const json_t *request, tensor *const *outputs)
{
    const json_t *json = json_object_get(request, "labels");
    g_autofree int *labels = g_new0(int, json_array_size(json));
    for (size_t i = 0; i < json_array_size(json); i++)
        labels[i] = (int)json_integer_value(json_array_get(json, i));
    struct loss_config options = {.label_smoothing = (float)json_get_number(request, "smoothing"),
                                  .uses_focal_loss = json_get_boolean(request, "focal"),
                                  .focal_alpha = (float)json_get_number(request, "alpha"),
                                  .focal_gamma = (float)json_get_number(request, "gamma")};
    return afn_compute_loss(s, outputs, labels, (int)json_array_size(json), &options,
                            (float)json_get_number(request, "lambda"));
}

/* Each row is a class, four corners, and perhaps whether it is a crowd. */
static GArray *read_boxes(const json_t *rows)
{
    GArray *boxes =
        json_is_array(rows) ? g_array_new(FALSE, FALSE, sizeof(struct labeled_box)) : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        double at[4] = {0};
        struct labeled_box item = {.crowd =
                                       json_is_true(json_array_get(json_array_get(rows, i), 5))};
        json_unpack(json_array_get(rows, i), "[iFFFF]", &item.class, &at[0], &at[1], &at[2],
                    &at[3]);
        item.box = (struct box){(float)at[0], (float)at[1], (float)at[2], (float)at[3]};
        g_array_append_val(boxes, item);
    }
    return boxes;
}

/* The probe is about to exit, so these and the targets below are never freed. */
static void probe_coco(const json_t *request, weights *out)
{
    const json_t *json = json_object_get(request, "images");
    struct coco_image *images = g_new0(struct coco_image, json_array_size(json));
    static const bool every_class[] = {true, true, true};
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *rows = json_object_get(json_array_get(json, i), "detections");
        GArray *boxes = read_boxes(rows),
               *detections = g_array_new(FALSE, FALSE, sizeof(struct detection));
        for (guint d = 0; boxes && d < boxes->len; d++) {
            struct labeled_box item = g_array_index(boxes, struct labeled_box, d);
            struct detection detection = {
                item.box, item.class,
                .score = (float)json_number_value(json_array_get(json_array_get(rows, d), 5))};
            g_array_append_val(detections, detection);
        }
        images[i] =
            (struct coco_image){read_boxes(json_object_get(json_array_get(json, i), "truths")),
                                detections, every_class};
    }
    g_autoptr(metrics) scores = metrics_new(json_to_strv(json_object_get(request, "classes")),
                                            (guint)json_array_size(json));
    score_boxes(scores, images, scores->image_count);
    json_object_update_new(out->metadata, metrics_to_json(scores));
    json_object_del(out->metadata, "images");
}
static struct train_target read_target(const json_t *json, const struct weight *mask_values)
{
    bool *labelled = g_new0(bool, MAX_CLASSES);
    const json_t *flags = json_object_get(json, "labelled");
    for (size_t i = 0; i < json_array_size(flags); i++)
        labelled[i] = json_is_true(json_array_get(flags, i));
    GArray *boxes = read_boxes(json_object_get(json, "boxes"));
    mask *m = NULL;
    if (mask_values) {
        m = mask_new((int)mask_values->shape.sizes[1], (int)mask_values->shape.sizes[0], 0);
        memcpy(m->values, g_bytes_get_data(mask_values->data, NULL),
               shape_numel(mask_values->shape));
    }
    return (struct train_target){0, (enum image_label)json_get_integer(json, "presence"), boxes, m,
                                 labelled};
}

static struct loss detector_loss(scope *s, const json_t *request, const model_config *config,
                                 const weights *in, tensor *const *outputs)
{
    const json_t *json = json_object_get(request, "targets");
    g_autofree struct train_target *targets = g_new0(struct train_target, json_array_size(json));
    for (size_t i = 0; i < json_array_size(json); i++) {
        g_autofree char *name = g_strdup_printf("mask.of.%zu", i);
        targets[i] = read_target(json_array_get(json, i), weights_find(in, name));
    }
    struct loss_weights gains = loss_weights_from_json(json_object_get(request, "gains"));
    struct loss loss = ffdet_compute_loss(s, config, outputs, targets, gains);
    tensor *teacher_outputs[GRAPH_MAX_OUTPUTS] = {0};
    for (int i = 0; i <= FFDET_MASK; i++) {
        g_autofree char *name = g_strdup_printf("teacher.%d", i);
        const struct weight *stored = weights_find(in, name);
        g_autofree float *values = weight_to_floats(stored);
        teacher_outputs[i] = t_from_floats(s, values, stored->shape);
    }
    ffdet_add_teacher_loss(s, &loss, config, outputs, teacher_outputs, gains);
    return loss;
}

/* Writes every ReLU's output as "relu.INDEX". It replaces the graph's outputs to expose them. */
static void put_relu_outputs(scope *s, const network *net, const weights *in, weights *out)
{
    graph *g = net->graph;
    for (guint next = 0; next < g->nodes->len;) {
        memset((void *)g->outputs, 0, sizeof g->outputs);
        int count = 0;
        for (; next < g->nodes->len && count < GRAPH_MAX_OUTPUTS; next++)
            if (((struct node *)g->nodes->pdata[next])->activation == ACT_RELU)
                g->outputs[count++] = g->nodes->pdata[next];
        g_autoptr(weights) unused = weights_new();
        tensor *outputs[GRAPH_MAX_OUTPUTS];
        run_network(s, net, in, true, outputs, unused);
        for (int i = 0; i < count; i++)
            put_tensor(s, out, graph_name(g, "relu.%d", g->outputs[i]->index), outputs[i]);
    }
}

/* One training step of a model: outputs, each loss term, every gradient and every ReLU. */
static bool probe_step(json_t *request, const weights *in, weights *out, GError **error)
{
    g_autoptr(model_config) config =
        model_config_from_card(json_object_get(request, "card"), error);
    if (!config)
        return false;
    config->has_domain_discriminator = json_object_get(request, "lambda") != NULL;
    g_autoptr(graph) g = model_config_build_graph(config);
    for (guint i = 0; i < g->nodes->len; i++)
        ((struct node *)g->nodes->pdata[i])->drop_rate = 0;
    g_autoptr(network) net = network_new(g, in, (struct frozen_layers){0}, error);
    if (!net)
        return false;

    g_autoptr(scope) s = scope_open((struct scope_options){.gradients = true});
    tensor *outputs[GRAPH_MAX_OUTPUTS];
    run_network(s, net, in, true, outputs, out);
    struct loss loss = config->task == TASK_CLASSIFY
                           ? classifier_loss(s, request, outputs)
                           : detector_loss(s, request, config, in, outputs);
    put_tensor(s, out, "loss", loss.total);
    for (int i = 0; i < loss.term_count; i++)
        put_tensor(s, out, loss.terms[i].name, loss.terms[i].value);
    t_backward(s, loss.total);
    for (guint i = 0; i < g->parameters->len; i++) {
        const struct parameter *parameter = g->parameters->pdata[i];
        tensor *gradient = t_take_gradient(s, net->parameters[i]);
        if (gradient)
            put_tensor(s, out, graph_name(g, "gradient.%s", parameter->name), gradient);
    }
    put_relu_outputs(s, net, in, out);
    return scope_check(s, error);
}

static void link_parameters(weights *out, const graph *g, const weights *values)
{
    for (guint i = 0; i < g->parameters->len; i++) {
        const char *name = ((struct parameter *)g->parameters->pdata[i])->name;
        weights_link(out, name, weights_find(values, name));
    }
}

/* A convolution with batch norm in the backbone, and a biased convolution outside it. */
static graph *build_small_graph(void)
{
    graph *g = graph_new();
    g->stage = 1;
    struct node *x = graph_conv(g, "stem", g->input, (struct conv){.channels = 8, .kernel = 3});
    x = graph_activate(g, graph_batch_norm(g, "norm", x, (struct norm){0}), ACT_SILU);
    g->stage = 0;
    g->outputs[0] = graph_conv(g, "head", x, (struct conv){.channels = 2, .bias = true});
    return g;
}

/* One optimizer step for each of `loss_scales`: the gradient norms, and the published weights. */
static bool probe_optimizer(json_t *request, const weights *in, weights *out, GError **error)
{
    g_autoptr(train_config) config = train_config_from_json(json_object_get(request, "settings"));
    g_autoptr(graph) g = build_small_graph();
    g_autoptr(network) net = network_new(g, in, (struct frozen_layers){0}, error);
    g_autoptr(optimizer) o = net ? optimizer_new(net, &config->optimizer, NULL, error) : NULL;
    if (!o)
        return false;
    const json_t *loss_scales = json_object_get(request, "loss_scales");
    int step_count = (int)json_array_size(loss_scales);
    float *norms = g_new0(float, step_count);
    weights_put(out, "norms", SHAPE(step_count), norms);
    for (int i = 0; i < step_count; i++) {
        g_autoptr(scope) s = scope_open((struct scope_options){.gradients = true});
        tensor *outputs[GRAPH_MAX_OUTPUTS];
        run_network(s, net, in, true, outputs, out);
        tensor *loss = t_mean(s, t_pow(s, t_add_scalar(s, outputs[0], -1), 2));
        t_backward(s, t_mul_scalar(s, loss, json_number_value(json_array_get(loss_scales, i))));
        int epoch = 1 + i * (int)json_get_integer(request, "epochs_per_step");
        double learning_rate =
            optimizer_get_learning_rate(&config->optimizer, (double)i / step_count, epoch);
        norms[i] = optimizer_step(s, o, i + 1, learning_rate);
        if (!scope_check(s, error))
            return false;
    }
    g_autoptr(weights) published = optimizer_get_weights(o, error);
    if (published)
        link_parameters(out, g, published);
    return published != NULL;
}

static bool put_image(weights *out, const char *name, image *result)
{
    g_autoptr(image) owned = result;
    if (!owned)
        return false;
    struct shape shape = SHAPE(owned->height, owned->width, 3);
    float *values = g_new(float, shape_numel(shape));
    for (gsize i = 0; i < shape_numel(shape); i++)
        values[i] = owned->pixels[i];
    weights_put(out, name, shape, values);
    return true;
}

/* The explanations of a model for a `image` of bytes. */
static bool probe_explanations(json_t *request, const weights *in, weights *out, GError **error)
{
    g_autoptr(GBytes) file = model_write(json_object_get(request, "card"), in, error);
    g_autoptr(model) m = file ? model_open(file, ENGINE_COMPILED, error) : NULL;
    if (!m)
        return false;
    const struct weight *json = weights_find(in, "image");
    g_autoptr(image) input_image = image_new((int)json->shape.sizes[1], (int)json->shape.sizes[0]);
    memcpy(input_image->pixels, g_bytes_get_data(json->data, NULL), shape_numel(json->shape));
    if (m->config->task == TASK_DETECT)
        return put_image(out, "eigen_cam", compute_eigen_cam(m, input_image, error));
    return put_image(out, "grad_cam", compute_grad_cam(m, input_image, 1, error)) &&
           put_image(out, "guided_grad_cam", compute_guided_grad_cam(m, input_image, 1, error));
}

static bool probe_initial_weights(json_t *request, weights *out, GError **error)
{
    g_autoptr(model_config) config =
        model_config_from_card(json_object_get(request, "card"), error);
    if (!config)
        return false;
    g_autoptr(graph) g = model_config_build_graph(config);
    g_autoptr(weights) initial = graph_initial_weights(g, 0);
    link_parameters(out, g, initial);
    return true;
}

/* A model's raw outputs in inference. */
static bool probe_forward(json_t *request, const weights *in, weights *out, GError **error)
{
    g_autoptr(model_config) config =
        model_config_from_card(json_object_get(request, "card"), error);
    g_autoptr(graph) g = config ? model_config_build_graph(config) : NULL;
    g_autoptr(network) net = g ? network_new(g, in, (struct frozen_layers){0}, error) : NULL;
    if (!net)
        return false;
    g_autoptr(scope) s = scope_open((struct scope_options){0});
    tensor *outputs[GRAPH_MAX_OUTPUTS];
    run_network(s, net, in, false, outputs, out);
    return scope_check(s, error);
}

static bool probe_component(json_t *request, const weights *in, weights *out, GError **error)
{
    if (json_field_is(request, "component", "backbone"))
        return probe_backbone(request, in, out, error);
    if (json_field_is(request, "component", "initial_weights"))
        return probe_initial_weights(request, out, error);
    if (json_field_is(request, "component", "forward"))
        return probe_forward(request, in, out, error);
    if (json_field_is(request, "component", "optimizer"))
        return probe_optimizer(request, in, out, error);
    if (json_field_is(request, "component", "explanations"))
        return probe_explanations(request, in, out, error);
    if (!json_field_is(request, "component", "coco"))
        return probe_step(request, in, out, error);
    probe_coco(request, out);
    return true;
}

static bool probe(const char *in_path, const char *out_path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(in_path, FALSE, error);
    g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
    g_autoptr(weights) in = bytes ? safetensors_read(bytes, error) : NULL, out = weights_new();
    if (!in)
        return false;
    json_auto_t *request = json_loads(json_get_string(in->metadata, "request"), 0, NULL);
    if (!probe_component(request, in, out, error))
        return false;
    g_autoptr(GBytes) result = safetensors_write(out);
    return g_file_set_contents(out_path, g_bytes_get_data(result, NULL),
                               (gssize)g_bytes_get_size(result), error);
}

int main(int count, char **arguments)
{
    g_autoptr(GError) error = NULL;
    if (count == 3 && probe(arguments[1], arguments[2], &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error ? error->message : "usage: probe IN OUT");
    return EXIT_FAILURE;
}
