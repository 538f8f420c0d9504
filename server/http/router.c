#include "http/router.h"

#include "http/schema.h"

static json_t *spec;
static GArray *operations;

static void index_parameters(json_t *by_name, const json_t *owner)
{
    const json_t *list = json_object_get(owner, "parameters");
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *parameter = schema_resolve(spec, json_array_get(list, i));
        json_object_set(by_name, json_get_string(parameter, "name"), parameter);
    }
}

static bool add_operation(const char *path, const json_t *path_item, const char *method,
                          const struct route *route, GError **error)
{
    json_t *definition = json_object_get(path_item, method);
    const char *id = json_get_string(definition, "operationId");
    while (route->operation_id && g_strcmp0(route->operation_id, id) != 0)
        route++;
    if (!route->operation_id)
        return fail(error, ERROR_INTERNAL, "the spec's %s %s has no handler", method, path);

    struct operation_entry operation = {.method = g_ascii_strup(method, -1),
                                        .segments = g_strsplit(path, "/", -1),
                                        .parameters = json_object(),
                                        .route = route};
    index_parameters(operation.parameters, path_item);
    index_parameters(operation.parameters, definition);
    json_unpack(schema_resolve(spec, json_object_get(definition, "requestBody")),
                "{s:{s?{s:o},s?{s:o}}}", "content", "application/json", "schema",
                &operation.body_schema, "*/*", "schema", &operation.body_schema);
    g_array_append_val(operations, operation);
    return true;
}

bool router_init(json_t *document, const struct route *routes, GError **error)
{
    spec = json_incref(document);
    operations = g_array_new(FALSE, FALSE, sizeof(struct operation_entry));
    const char *path, *key;
    json_t *path_item, *unused;
    json_object_foreach (json_object_get(spec, "paths"), path, path_item)
        json_object_foreach (path_item, key, unused)
            if (!g_str_equal(key, "parameters") &&
                !add_operation(path, path_item, key, routes, error))
                return false;

    for (const struct route *route = routes; route->operation_id; route++) {
        int uses = 0;
        for (guint i = 0; i < operations->len; i++)
            uses += g_array_index(operations, struct operation_entry, i).route == route;
        if (uses != 1)
            return fail(error, ERROR_INTERNAL, "the spec has %d operations called %s", uses,
                        route->operation_id);
    }
    return true;
}

static bool matches_pattern(char *const *pattern, char *const *segments)
{
    for (; *pattern && *segments; pattern++, segments++)
        if (**pattern == '{' ? !**segments : !g_str_equal(*pattern, *segments))
            return false;
    return !*pattern && !*segments;
}

const struct operation_entry *router_match(const char *method, const char *path, json_t *texts,
                                           char **allowed, GError **error)
{
    g_auto(GStrv) segments = g_strsplit(path, "/", -1);
    g_autoptr(GString) other_methods = g_string_new(NULL);
    for (guint i = 0; i < operations->len; i++) {
        const struct operation_entry *operation =
            &g_array_index(operations, struct operation_entry, i);
        if (!matches_pattern(operation->segments, segments))
            continue;
        if (!g_str_equal(operation->method, g_str_equal(method, "HEAD") ? "GET" : method)) {
            g_string_append_printf(other_methods, "%s%s", other_methods->len ? ", " : "",
                                   operation->method);
            continue;
        }
        for (int s = 0; segments[s]; s++)
            if (*operation->segments[s] == '{')
                json_object_setn_new(texts, operation->segments[s] + 1,
                                     strlen(operation->segments[s]) - 2, json_text(segments[s]));
        return operation;
    }
    if (!other_methods->len)
        return fail_null(error, ERROR_NOT_FOUND,
                         "there is nothing at %.200s; /openapi.json lists the routes", path);
    *allowed = g_strdup(other_methods->str);
    return fail_null(error, ERROR_METHOD_NOT_ALLOWED, "%.200s takes %s, not %.20s", path, *allowed,
                     method);
}

json_t *router_read_parameters(const struct operation_entry *operation, json_t *texts,
                               GError **error)
{
    const char *name;
    json_t *item;
    json_object_foreach (texts, name, item) {
        if (json_object_get(operation->parameters, name))
            continue;
        g_autofree char *known = json_list_names(operation->parameters);
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "there is no parameter '%.80s'; this route takes %s", name,
                         *known ? known : "none");
    }

    json_auto_t *values = json_object();
    json_object_foreach (operation->parameters, name, item) {
        json_t *schema = json_object_get(item, "schema");
        const char *text = json_get_string(texts, name);
        if (!text && json_get_boolean(item, "required"))
            return fail_null(error, ERROR_INVALID_ARGUMENT, "the parameter '%s' is required", name);
        json_object_set_new(values, name,
                            text ? schema_parse(spec, schema, text)
                                 : json_deep_copy(json_object_get(schema, "default")));
        if (text && !schema_check(spec, schema, json_object_get(values, name), name, error))
            return NULL;
    }
    return json_incref(values);
}

json_t *router_read_json(const struct operation_entry *operation, GBytes *body, int max_json_mb,
                         GError **error)
{
    return schema_read(spec, operation->body_schema, body, max_json_mb, error);
}
