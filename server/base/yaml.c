#include "base/yaml.h"

#include <yaml.h>

/* Aliases can make a small text expand without end. */
enum { MAX_DEPTH = 32, MAX_ANCHORS = 1000, MAX_NODES = 200000 };

static json_t *convert_scalar(const yaml_node_t *node)
{
    const char *text = (const char *)node->data.scalar.value;
    if (node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return json_text(text);
    if (!*text)
        return json_null();
    json_t *literal = json_loads(text, JSON_DECODE_ANY, NULL);
    return literal ? literal : json_text(text);
}

static json_t *convert_node(yaml_document_t *document, const yaml_node_t *node, int depth,
                            int *remaining_nodes)
{
    if (depth > MAX_DEPTH || --*remaining_nodes < 0)
        return NULL;
    if (node->type == YAML_SCALAR_NODE)
        return convert_scalar(node);

    if (node->type == YAML_SEQUENCE_NODE) {
        json_auto_t *array = json_array();
        for (const yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++) {
            const yaml_node_t *value = yaml_document_get_node(document, *item);
            if (json_array_append_new(array,
                                      convert_node(document, value, depth + 1, remaining_nodes)))
                return NULL;
        }
        return json_incref(array);
    }

    json_auto_t *object = json_object();
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = yaml_document_get_node(document, pair->key);
        const yaml_node_t *value = yaml_document_get_node(document, pair->value);
        if (key->type != YAML_SCALAR_NODE ||
            json_object_set_new(object, (const char *)key->data.scalar.value,
                                convert_node(document, value, depth + 1, remaining_nodes)))
            return NULL;
    }
    return json_incref(object);
}

static void init_parser(yaml_parser_t *parser, GBytes *text)
{
    gsize size;
    const unsigned char *data = g_bytes_get_data(text, &size);
    yaml_parser_initialize(parser);
    yaml_parser_set_input_string(parser, size ? data : (const unsigned char *)"", size);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)

/* Before it is loaded, as libyaml's time grows with the square of the depth and of the anchors. */
static bool is_within_limits(GBytes *text)
{
    g_auto(yaml_parser_t) parser;
    init_parser(&parser, text);
    int depth = 0, nodes = 0, anchors = 0;
    for (yaml_token_t token;
         yaml_parser_scan(&parser, &token) && token.type != YAML_STREAM_END_TOKEN;) {
        depth += token.type == YAML_FLOW_SEQUENCE_START_TOKEN ||
                 token.type == YAML_FLOW_MAPPING_START_TOKEN ||
                 token.type == YAML_BLOCK_SEQUENCE_START_TOKEN ||
                 token.type == YAML_BLOCK_MAPPING_START_TOKEN;
        depth -= depth > 0 &&
                 (token.type == YAML_FLOW_SEQUENCE_END_TOKEN ||
                  token.type == YAML_FLOW_MAPPING_END_TOKEN || token.type == YAML_BLOCK_END_TOKEN);
        anchors += token.type == YAML_ANCHOR_TOKEN || token.type == YAML_TAG_DIRECTIVE_TOKEN;
        yaml_token_delete(&token);
        if (depth > MAX_DEPTH || anchors > MAX_ANCHORS || ++nodes > 4 * MAX_NODES)
            return false;
    }
    return true;
}

json_t *yaml_parse(GBytes *text, const char *what, GError **error)
{
    g_auto(yaml_parser_t) parser;
    init_parser(&parser, text);
    json_t *value = NULL;
    yaml_document_t document;
    if (is_within_limits(text)) {
        if (!yaml_parser_load(&parser, &document))
            return fail_null(error, ERROR_INVALID_ARGUMENT, "%s is not valid YAML: %s at line %zu",
                             what, parser.problem, parser.problem_mark.line + 1);
        const yaml_node_t *root = yaml_document_get_root_node(&document);
        value = root ? convert_node(&document, root, 0, &(int){MAX_NODES}) : json_null();
        yaml_document_delete(&document);
    }
    return value ? value
                 : fail_null(
                       error, ERROR_INVALID_ARGUMENT,
                       "%s must have plain keys, and at most %d levels, %d anchors and %d values",
                       what, MAX_DEPTH, MAX_ANCHORS, MAX_NODES);
}
