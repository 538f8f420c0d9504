/* A safetensors file is the header's length in 8 bytes, the JSON header, then the tensors' data. */
#include "nn/weights.h"

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 16 * 1000 * 1000 };

static const char METADATA[] = "__metadata__";

static const struct {
    const char *name;
    gsize bytes;
} dtypes[] = {[DTYPE_F32] = {"F32", 4}, [DTYPE_F16] = {"F16", 2}, [DTYPE_BF16] = {"BF16", 2}};

struct span {
    json_int_t begin, end;
    const char *name;
};

static bool read_entry(weights *set, json_t *entry, GBytes *data, struct span *span, GError **error)
{
    const char *type;
    json_t *sizes;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &sizes, "data_offsets",
                    &span->begin, &span->end) ||
        !json_is_array(sizes) || json_array_size(sizes) > SHAPE_MAX_RANK)
        return fail(error, ERROR_INVALID_ARGUMENT, "tensor '%s' has a malformed header entry",
                    span->name);
    if (span->begin < 0 || span->end < span->begin || (gsize)span->end > g_bytes_get_size(data))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "tensor '%s' lies outside the file, which may be cut off", span->name);

    struct weight weight = {.shape.rank = (int)json_array_size(sizes)};
    while (weight.dtype < DTYPE_OTHER && !g_str_equal(dtypes[weight.dtype].name, type))
        weight.dtype++;
    gsize length = (gsize)(span->end - span->begin);
    gsize expected_length = weight.dtype == DTYPE_OTHER ? 0 : dtypes[weight.dtype].bytes;
    bool is_valid = true;
    for (int i = 0; i < weight.shape.rank; i++) {
        json_t *size = json_array_get(sizes, (size_t)i);
        weight.shape.sizes[i] = json_integer_value(size);
        is_valid &=
            json_is_integer(size) && weight.shape.sizes[i] >= 0 &&
            g_size_checked_mul(&expected_length, expected_length, (gsize)weight.shape.sizes[i]);
    }
    if (!is_valid || (weight.dtype != DTYPE_OTHER && expected_length != length))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "tensor '%s' has a shape that does not match its data", span->name);

    g_autoptr(GBytes) slice = g_bytes_new_from_bytes(data, (gsize)span->begin, length);
    weight.data = slice;
    weights_link(set, span->name, &weight);
    return true;
}

static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static bool check_coverage(GArray *spans, gsize size, GError **error)
{
    g_array_sort(spans, compare_spans);
    json_int_t covered = 0;
    for (guint i = 0; i < spans->len; i++) {
        const struct span *span = &g_array_index(spans, struct span, i);
        if (span->begin != covered)
            return fail(error, ERROR_INVALID_ARGUMENT,
                        "tensor '%s' overlaps another or follows a gap", span->name);
        covered = span->end;
    }
    return (gsize)covered == size ||
           fail(error, ERROR_INVALID_ARGUMENT, "the file has bytes after its last tensor");
}

weights *safetensors_read(GBytes *file, GError **error)
{
    gsize size;
    const char *bytes = g_bytes_get_data(file, &size);
    guint64 length = G_MAXUINT64;
    if (size >= LENGTH_BYTES)
        memcpy(&length, bytes, LENGTH_BYTES);
    if (length > MAX_HEADER_BYTES || LENGTH_BYTES + length > size)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "this is not a safetensors file, or it is cut off");

    g_autoptr(GBytes) text = g_bytes_new_from_bytes(file, LENGTH_BYTES, length);
    g_autoptr(GBytes) data =
        g_bytes_new_from_bytes(file, LENGTH_BYTES + length, size - LENGTH_BYTES - length);
    json_auto_t *header = json_parse(text, "the safetensors header", error);
    if (!header)
        return NULL;

    g_autoptr(weights) set = weights_new();
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    const char *name;
    json_t *entry;
    json_object_foreach (header, name, entry) {
        struct span span = {.name = name};
        if (g_str_equal(name, METADATA))
            json_object_update(set->metadata, entry);
        else if (read_entry(set, entry, data, &span, error))
            g_array_append_val(spans, span);
        else
            return NULL;
    }
    return check_coverage(spans, g_bytes_get_size(data), error) ? g_steal_pointer(&set) : NULL;
}

GBytes *safetensors_write(const weights *set)
{
    json_auto_t *header = json_pack("{s:O}", METADATA, set->metadata);
    gsize size = 0;
    for (GTreeNode *at = g_tree_node_first(set->by_name); at; at = g_tree_node_next(at)) {
        const struct weight *weight = g_tree_node_value(at);
        json_t *sizes = json_array();
        for (int i = 0; i < weight->shape.rank; i++)
            json_array_append_new(sizes, json_integer(weight->shape.sizes[i]));
        json_int_t begin = (json_int_t)size;
        size += g_bytes_get_size(weight->data);
        json_object_set_new(header, weight->name,
                            json_pack("{s:s, s:o, s:[II]}", "dtype", dtypes[weight->dtype].name,
                                      "shape", sizes, "data_offsets", begin, (json_int_t)size));
    }

    g_autofree char *text = json_dumps(header, JSON_COMPACT);
    guint64 length = (strlen(text) + 7) / 8 * 8; /* spaces align the data */
    GString *file = g_string_sized_new(LENGTH_BYTES + length + size);
    g_string_append_len(file, (const char *)&length, LENGTH_BYTES);
    g_string_append_printf(file, "%-*s", (int)length, text);
    for (GTreeNode *at = g_tree_node_first(set->by_name); at; at = g_tree_node_next(at)) {
        const struct weight *weight = g_tree_node_value(at);
        g_string_append_len(file, g_bytes_get_data(weight->data, NULL),
                            (gssize)g_bytes_get_size(weight->data));
    }
    return g_string_free_to_bytes(file);
}
