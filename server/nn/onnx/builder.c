#include "nn/onnx/builder.h"

#include <schema.pb-c.h>

/* The oldest versions with LayerNormalization, so that older embedded runtimes load the file. */
enum { IR_VERSION = 8, OPERATOR_SET_VERSION = 17 };

struct onnx_builder {
    GPtrArray *nodes, *initializers, *inputs, *outputs, *metadata;
    GPtrArray *allocations; /* everything that those messages point to */
    GStringChunk *strings;
    GHashTable *weight_names;
};

onnx_builder *onnx_builder_new(void)
{
    onnx_builder *b = g_new(onnx_builder, 1);
    *b = (onnx_builder){.nodes = g_ptr_array_new(),
                        .initializers = g_ptr_array_new(),
                        .inputs = g_ptr_array_new(),
                        .outputs = g_ptr_array_new(),
                        .metadata = g_ptr_array_new(),
                        .allocations = g_ptr_array_new_with_free_func(g_free),
                        .strings = g_string_chunk_new(4096),
                        .weight_names = g_hash_table_new(g_str_hash, g_str_equal)};
    return b;
}

void onnx_builder_free(onnx_builder *b)
{
    g_ptr_array_unref(b->nodes);
    g_ptr_array_unref(b->initializers);
    g_ptr_array_unref(b->inputs);
    g_ptr_array_unref(b->outputs);
    g_ptr_array_unref(b->metadata);
    g_ptr_array_unref(b->allocations);
    g_string_chunk_free(b->strings);
    g_hash_table_unref(b->weight_names);
    g_free(b);
}

static void *adopt_allocation(onnx_builder *b, void *allocation)
{
    g_ptr_array_add(b->allocations, allocation);
    return allocation;
}

static char *copy_string(onnx_builder *b, const char *text)
{
    return g_string_chunk_insert(b->strings, text);
}

static void *create_message(onnx_builder *b, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = adopt_allocation(b, g_malloc(descriptor->sizeof_message));
    protobuf_c_message_init(descriptor, message);
    return message;
}

static char *format_name(onnx_builder *b, const char *prefix, guint index)
{
    return adopt_allocation(b, g_strdup_printf("%s_%u", prefix, index));
}

static Onnx__Shape *parse_shape(onnx_builder *b, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    Onnx__Shape *shape = create_message(b, &onnx__shape__descriptor);
    shape->n_dimensions = g_strv_length(parts);
    shape->dimensions =
        (Onnx__Dimension **)adopt_allocation(b, (void *)g_new(void *, shape->n_dimensions));
    for (gsize i = 0; i < shape->n_dimensions; i++) {
        Onnx__Dimension *dimension = create_message(b, &onnx__dimension__descriptor);
        dimension->has_size = g_ascii_isdigit(*parts[i]);
        dimension->size = g_ascii_strtoll(parts[i], NULL, 10);
        dimension->symbol = dimension->has_size ? NULL : copy_string(b, parts[i]);
        shape->dimensions[i] = dimension;
    }
    return shape;
}

static Onnx__ValueInfo *describe_value(onnx_builder *b, const char *name, enum onnx_type type,
                                       const char *shape)
{
    Onnx__ValueInfo *info = create_message(b, &onnx__value_info__descriptor);
    info->name = copy_string(b, name);
    info->type = create_message(b, &onnx__type__descriptor);
    info->type->tensor = create_message(b, &onnx__tensor_type__descriptor);
    info->type->tensor->element_type = type;
    info->type->tensor->shape = parse_shape(b, shape);
    return info;
}

static Onnx__Node *get_last_node(const onnx_builder *b)
{
    return b->nodes->pdata[b->nodes->len - 1];
}

onnx_value onnx_add_input(onnx_builder *b, const char *name, enum onnx_type type, const char *shape)
{
    Onnx__ValueInfo *info = describe_value(b, name, type, shape);
    g_ptr_array_add(b->inputs, info);
    return info->name;
}

void onnx_add_output(onnx_builder *b, const char *name, enum onnx_type type, const char *shape,
                     onnx_value value)
{
    Onnx__ValueInfo *info = describe_value(b, name, type, shape);
    g_ptr_array_add(b->outputs, info);
    ONNX(b, "Identity", value);
    get_last_node(b)->output = info->name;
}

void onnx_add_metadata(onnx_builder *b, const char *key, const char *value)
{
    Onnx__Property *property = create_message(b, &onnx__property__descriptor);
    property->key = copy_string(b, key);
    property->value = copy_string(b, value);
    g_ptr_array_add(b->metadata, property);
}

onnx_value onnx_add_node(onnx_builder *b, const char *op_type, const onnx_value *inputs)
{
    enum { MAX_ATTRIBUTES = 8 };
    Onnx__Node *node = create_message(b, &onnx__node__descriptor);
    node->op_type = copy_string(b, op_type);
    node->output = format_name(b, op_type, b->nodes->len);
    while (inputs[node->n_inputs])
        node->n_inputs++;
    node->inputs = (char **)adopt_allocation(b, (void *)g_new(char *, node->n_inputs));
    for (gsize i = 0; i < node->n_inputs; i++)
        node->inputs[i] = copy_string(b, inputs[i]);
    node->attributes =
        (Onnx__Attribute **)adopt_allocation(b, (void *)g_new(void *, MAX_ATTRIBUTES));
    g_ptr_array_add(b->nodes, node);
    return node->output;
}

static Onnx__Attribute *add_attribute(onnx_builder *b, const char *name, Onnx__Attribute__Kind kind)
{
    Onnx__Attribute *attribute = create_message(b, &onnx__attribute__descriptor);
    attribute->name = copy_string(b, name);
    attribute->kind = kind;
    attribute->has_int_value = kind == ONNX__ATTRIBUTE__KIND__INT;
    attribute->has_float_value = kind == ONNX__ATTRIBUTE__KIND__FLOAT;
    Onnx__Node *node = get_last_node(b);
    node->attributes[node->n_attributes++] = attribute;
    return attribute;
}

void onnx_set_int(onnx_builder *b, const char *name, int64_t value)
{
    add_attribute(b, name, ONNX__ATTRIBUTE__KIND__INT)->int_value = value;
}

void onnx_set_ints(onnx_builder *b, const char *name, struct int_list values)
{
    Onnx__Attribute *attribute = add_attribute(b, name, ONNX__ATTRIBUTE__KIND__INTS);
    attribute->n_int_values = (gsize)values.count;
    attribute->int_values =
        adopt_allocation(b, g_memdup2(values.values, values.count * sizeof(int64_t)));
}

void onnx_set_float(onnx_builder *b, const char *name, float value)
{
    add_attribute(b, name, ONNX__ATTRIBUTE__KIND__FLOAT)->float_value = value;
}

void onnx_set_string(onnx_builder *b, const char *name, const char *value)
{
    add_attribute(b, name, ONNX__ATTRIBUTE__KIND__STRING)->string_value = copy_string(b, value);
}

static gsize get_byte_count(enum onnx_type type, struct shape shape)
{
    return shape_numel(shape) * (type == ONNX_INT64 ? sizeof(int64_t) : sizeof(float));
}

/* Takes ownership of `data`. */
static Onnx__Tensor *add_initializer(onnx_builder *b, enum onnx_type type, struct shape shape,
                                     void *data)
{
    Onnx__Tensor *initializer = create_message(b, &onnx__tensor__descriptor);
    initializer->name = format_name(b, "constant", b->initializers->len);
    initializer->element_type = type;
    initializer->n_sizes = (gsize)shape.rank;
    initializer->sizes = adopt_allocation(b, g_memdup2(shape.sizes, sizeof shape.sizes));
    initializer->data.len = get_byte_count(type, shape);
    initializer->data.data = adopt_allocation(b, data);
    g_ptr_array_add(b->initializers, initializer);
    return initializer;
}

static onnx_value add_constant(onnx_builder *b, enum onnx_type type, struct shape shape,
                               const void *values)
{
    return add_initializer(b, type, shape, g_memdup2(values, get_byte_count(type, shape)))->name;
}

onnx_value onnx_weight(onnx_builder *b, const struct weight *weight)
{
    char *name = copy_string(b, weight->name);
    if (g_hash_table_add(b->weight_names, name))
        add_initializer(b, ONNX_FLOAT, weight->shape, weight_to_floats(weight))->name = name;
    return name;
}

onnx_value onnx_floats(onnx_builder *b, struct shape shape, const float *values)
{
    return add_constant(b, ONNX_FLOAT, shape, values);
}

onnx_value onnx_float(onnx_builder *b, float value)
{
    return add_constant(b, ONNX_FLOAT, (struct shape){0}, &value);
}

onnx_value onnx_ints(onnx_builder *b, struct int_list values)
{
    return add_constant(b, ONNX_INT64, SHAPE(values.count), values.values);
}

onnx_value onnx_int(onnx_builder *b, int64_t value)
{
    return add_constant(b, ONNX_INT64, (struct shape){0}, &value);
}

GBytes *onnx_builder_serialize(const onnx_builder *b, const char *graph_name)
{
    Onnx__Graph onnx_graph = ONNX__GRAPH__INIT;
    onnx_graph.name = (char *)graph_name;
    onnx_graph.n_nodes = b->nodes->len;
    onnx_graph.nodes = (Onnx__Node **)b->nodes->pdata;
    onnx_graph.n_initializers = b->initializers->len;
    onnx_graph.initializers = (Onnx__Tensor **)b->initializers->pdata;
    onnx_graph.n_inputs = b->inputs->len;
    onnx_graph.inputs = (Onnx__ValueInfo **)b->inputs->pdata;
    onnx_graph.n_outputs = b->outputs->len;
    onnx_graph.outputs = (Onnx__ValueInfo **)b->outputs->pdata;

    Onnx__OperatorSet operator_set = ONNX__OPERATOR_SET__INIT;
    operator_set.domain = "";
    operator_set.version = OPERATOR_SET_VERSION;

    Onnx__Model onnx_model = ONNX__MODEL__INIT;
    onnx_model.ir_version = IR_VERSION;
    onnx_model.producer_name = "firetower";
    onnx_model.producer_version = FIRETOWER_VERSION;
    onnx_model.graph = &onnx_graph;
    onnx_model.operator_set = &operator_set;
    onnx_model.n_metadata = b->metadata->len;
    onnx_model.metadata = (Onnx__Property **)b->metadata->pdata;

    guint8 *file = g_malloc(onnx__model__get_packed_size(&onnx_model));
    return g_bytes_new_take(file, onnx__model__pack(&onnx_model, file));
}
