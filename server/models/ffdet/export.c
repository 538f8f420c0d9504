/* What detect.c computes before NMS, as ONNX nodes. A is the number of anchors of all levels. */
#include "models/export.h"

#include "models/ffdet/ffdet.h"

enum coordinate { X, Y };

/* The image's width and height, each as float32 [1]. */
struct image_bounds {
    onnx_value length[2];
};

/* [1,A,1] each, in the image's pixels. */
struct box_edges {
    onnx_value low[2], high[2];
};

/* [1,H,W,anchors,ANCHOR_CLASSES+classes] logits, from one level's map. */
static onnx_value split_anchors(onnx_builder *b, onnx_value map)
{
    return onnx_reshape(b, onnx_transpose(b, map, INTS(0, 2, 3, 1)),
                        INTS(0, 0, 0, ANCHORS_PER_LEVEL, -1));
}

static onnx_value select_field(onnx_builder *b, onnx_value anchors, int field)
{
    return onnx_slice(b, anchors, -1, field, field + 1);
}

static onnx_value clip_value(onnx_builder *b, onnx_value x, onnx_value low, onnx_value high)
{
    return ONNX(b, "Min", ONNX(b, "Max", x, low), high);
}

/*
 * Returns [1,anchors of the level,ANCHOR_CLASSES+classes]: the probabilities, with those of the
 * first four fields decoded into x_min, y_min, x_max and y_max.
 */
static onnx_value decode_level(onnx_builder *b, const model_config *config, int level,
                               onnx_value map)
{
    onnx_value probabilities = ONNX(b, "Sigmoid", split_anchors(b, map));
    onnx_value fields[6] = {0};
    for (enum coordinate c = X; c <= Y; c++) {
        onnx_value cells = onnx_get_indices(b, map, c == X ? AXIS_WIDTH : AXIS_HEIGHT);
        cells = onnx_reshape(b, onnx_cast(b, cells, ONNX_FLOAT),
                             c == X ? INTS(-1, 1, 1) : INTS(-1, 1, 1, 1));
        onnx_value offset = select_field(b, probabilities, c == X ? ANCHOR_X : ANCHOR_Y);
        onnx_value center = ONNX(b, "Add", onnx_scale(b, offset, 2, -0.5F), cells);
        center = onnx_scale(b, center, (float)get_level_stride(level), 0);

        /* Half of (2 * scale)^2 * anchor. */
        float factors[ANCHORS_PER_LEVEL];
        for (int i = 0; i < ANCHORS_PER_LEVEL; i++) {
            struct anchor anchor = config->anchors[level][i];
            factors[i] = 2 * (c == X ? anchor.width : anchor.height);
        }
        onnx_value scale = select_field(b, probabilities, c == X ? ANCHOR_WIDTH : ANCHOR_HEIGHT);
        onnx_value half_length = ONNX(b, "Mul", ONNX(b, "Mul", scale, scale),
                                      onnx_floats(b, SHAPE(ANCHORS_PER_LEVEL, 1), factors));
        fields[c] = ONNX(b, "Sub", center, half_length);
        fields[2 + c] = ONNX(b, "Add", center, half_length);
    }
    int field_count = ANCHOR_CLASSES + config->class_count;
    fields[4] = onnx_slice(b, probabilities, -1, ANCHOR_OBJECT, field_count);
    return onnx_reshape(b, onnx_concat(b, -1, fields), INTS(1, -1, field_count));
}

static struct box_edges clip_boxes(onnx_builder *b, onnx_value anchors, struct image_bounds bounds)
{
    struct box_edges edges;
    onnx_value zero = onnx_float(b, 0);
    for (enum coordinate c = X; c <= Y; c++) {
        edges.low[c] = clip_value(b, select_field(b, anchors, (int)c), zero, bounds.length[c]);
        edges.high[c] = clip_value(b, select_field(b, anchors, 2 + (int)c), zero, bounds.length[c]);
    }
    return edges;
}

/* [1,A,classes]. A box that lies in the padding has no area, and gets 0. */
static onnx_value compute_confidences(onnx_builder *b, const model_config *config,
                                      onnx_value anchors, struct box_edges edges)
{
    onnx_value has_area = ONNX(b, "And", ONNX(b, "Less", edges.low[X], edges.high[X]),
                               ONNX(b, "Less", edges.low[Y], edges.high[Y]));
    onnx_value objectness =
        ONNX(b, "Mul", select_field(b, anchors, ANCHOR_OBJECT), onnx_cast(b, has_area, ONNX_FLOAT));
    if (config->class_count == 1)
        return objectness;
    return ONNX(b, "Mul", objectness,
                onnx_slice(b, anchors, -1, ANCHOR_CLASSES, ANCHOR_CLASSES + config->class_count));
}

/* [1,classes,H+1,W+1]: each class's pixel count above and to the left of each corner. */
static onnx_value compute_integral_images(onnx_builder *b, const model_config *config,
                                          onnx_value mask_logits)
{
    onnx_value best = ONNX(b, "ArgMax", onnx_upsample(b, mask_logits, "linear", MASK_STRIDE));
    onnx_set_int(b, "axis", AXIS_CHANNELS);
    int64_t channels[MAX_CLASSES];
    for (int class = 0; class < config->class_count; class++)
        channels[class] = config->mask_channel[class];
    onnx_value class_channels = onnx_ints(b, (struct int_list){channels, config->class_count});
    onnx_value x = ONNX(b, "Equal", best, onnx_reshape(b, class_channels, INTS(-1, 1, 1)));
    x = ONNX(b, "Pad", onnx_cast(b, x, ONNX_FLOAT), onnx_ints(b, INTS(0, 0, 1, 1, 0, 0, 0, 0)));
    x = ONNX(b, "CumSum", x, onnx_int(b, AXIS_HEIGHT));
    return ONNX(b, "CumSum", x, onnx_int(b, AXIS_WIDTH));
}

/* To integers that enclose at least one pixel. */
static struct box_edges round_edges(onnx_builder *b, struct box_edges edges,
                                    struct image_bounds bounds)
{
    for (enum coordinate c = X; c <= Y; c++) {
        onnx_value low = ONNX(b, "Floor", onnx_scale(b, edges.low[c], 1, 0.5F));
        onnx_value high = ONNX(b, "Floor", onnx_scale(b, edges.high[c], 1, 0.5F));
        edges.low[c] = ONNX(b, "Min", low, onnx_scale(b, bounds.length[c], 1, -1));
        edges.high[c] = ONNX(b, "Max", high, onnx_scale(b, edges.low[c], 1, 1));
    }
    return edges;
}

/* [1,A,classes], from `counts` [corners,classes], whose rows are `pitch` corners apart. */
static onnx_value gather_counts(onnx_builder *b, onnx_value counts, onnx_value pitch, onnx_value x,
                                onnx_value y)
{
    onnx_value index = ONNX(b, "Mul", onnx_cast(b, y, ONNX_INT64), pitch);
    index = ONNX(b, "Add", index, onnx_cast(b, x, ONNX_INT64));
    return ONNX(b, "Gather", counts, onnx_reshape(b, index, INTS(1, -1)));
}

/* [1,A,classes]: as compute_joint_factor() of measure_mask_ratios(); 1 for a class with no mask. */
static onnx_value compute_joint_factors(onnx_builder *b, const model_config *config,
                                        onnx_value mask_logits, struct box_edges edges)
{
    onnx_value integrals = compute_integral_images(b, config, mask_logits);
    onnx_value pitch = onnx_get_sizes(b, integrals, AXIS_WIDTH, AXIS_WIDTH + 1);
    onnx_value counts = onnx_reshape(b, onnx_transpose(b, integrals, INTS(0, 2, 3, 1)),
                                     INTS(-1, config->class_count));
    onnx_value left = edges.low[X], top = edges.low[Y];
    onnx_value right = edges.high[X], bottom = edges.high[Y];
    onnx_value above_bottom = ONNX(b, "Sub", gather_counts(b, counts, pitch, right, bottom),
                                   gather_counts(b, counts, pitch, left, bottom));
    onnx_value above_top = ONNX(b, "Sub", gather_counts(b, counts, pitch, right, top),
                                gather_counts(b, counts, pitch, left, top));
    onnx_value area = ONNX(b, "Mul", ONNX(b, "Sub", right, left), ONNX(b, "Sub", bottom, top));
    onnx_value ratios = ONNX(b, "Div", ONNX(b, "Sub", above_bottom, above_top), area);
    onnx_value factors =
        ONNX(b, "Sigmoid", onnx_scale(b, ratios, (float)config->joint_slope, JOINT_OFFSET));

    float minimums[MAX_CLASSES];
    for (int class = 0; class < config->class_count; class++)
        minimums[class] = config->mask_channel[class] ? 0 : 1;
    return ONNX(b, "Max", factors, onnx_floats(b, SHAPE(config->class_count), minimums));
}

static void add_box_outputs(onnx_builder *b, const model_config *config, const onnx_value *outputs,
                            onnx_value image_size)
{
    onnx_value size = onnx_cast(b, image_size, ONNX_FLOAT);
    struct image_bounds bounds = {{onnx_slice(b, size, 0, 1, 2), onnx_slice(b, size, 0, 0, 1)}};
    onnx_value levels[DETECTION_LEVELS + 1] = {0};
    for (int level = 0; level < DETECTION_LEVELS; level++)
        levels[level] = decode_level(b, config, level, outputs[FFDET_BOXES + level]);
    onnx_value anchors = onnx_concat(b, 1, levels);
    struct box_edges edges = clip_boxes(b, anchors, bounds);
    onnx_value corners[] = {edges.low[X], edges.low[Y], edges.high[X], edges.high[Y], NULL};
    onnx_add_output(b, "boxes", ONNX_FLOAT, "1,anchors,4", onnx_concat(b, -1, corners));

    onnx_value scores = compute_confidences(b, config, anchors, edges);
    if (outputs[FFDET_MASK]) {
        struct box_edges rounded = round_edges(b, edges, bounds);
        scores =
            ONNX(b, "Mul", scores, compute_joint_factors(b, config, outputs[FFDET_MASK], rounded));
    }
    g_autofree char *shape = g_strdup_printf("1,anchors,%d", config->class_count);
    onnx_add_output(b, "scores", ONNX_FLOAT, shape, scores);
}

static onnx_value find_maximum(onnx_builder *b, onnx_value x)
{
    return onnx_reduce(b, "ReduceMax", onnx_reshape(b, x, INTS(-1)), INTS(0));
}

/* [1]: by how much any channel beats the first, at any pixel. */
static onnx_value find_max_margin(onnx_builder *b, onnx_value logits)
{
    return find_maximum(b, ONNX(b, "Sub", onnx_slice(b, logits, AXIS_CHANNELS, 1, INT32_MAX),
                                onnx_slice(b, logits, AXIS_CHANNELS, 0, 1)));
}

/* [1], as in compute_image_score(). */
static onnx_value compute_image_logit(onnx_builder *b, const model_config *config,
                                      const onnx_value *outputs)
{
    onnx_value maximums[GRAPH_MAX_OUTPUTS + 1] = {0};
    for (int i = FFDET_IMAGE_SCORE, count = 0; i <= FFDET_MASK; i++) {
        if (!ffdet_is_in_image_score(config, i))
            continue;
        maximums[count++] =
            ffdet_is_box_output(i)
                ? find_maximum(b, select_field(b, split_anchors(b, outputs[i]), ANCHOR_OBJECT))
                : find_max_margin(b, outputs[i]);
    }
    return onnx_add_node(b, "Max", maximums);
}

void ffdet_export_onnx(onnx_builder *b, const model *m)
{
    const model_config *config = m->config;
    struct exported_image input = export_add_image(b, "image");
    onnx_value outputs[GRAPH_MAX_OUTPUTS];
    export_add_network(b, m, input.normalized, (1U << FFDET_BACKBONE) - 1, outputs);
    if (config->has_boxes)
        add_box_outputs(b, config, outputs, input.size);
    onnx_value logit = compute_image_logit(b, config, outputs);
    onnx_add_output(b, "fire_probability", ONNX_FLOAT, "1",
                    ONNX(b, "Sigmoid", onnx_scale(b, logit, 1 / config->temperature, 0)));
}
