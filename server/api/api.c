/* Collects the resources' routes, and implements the helpers that they share. */
#include "api/api.h"

#include "api/resources.h"
#include "base/embedded.h"
#include "base/yaml.h"
#include "http/schema.h"

static json_t *document;

const struct api_context *api_get_context(const request *r)
{
    return request_get_context(r);
}

struct store *get_store(const request *r)
{
    return api_get_context(r)->store;
}

static GBytes *read_stored_file(void *store, const char *hash, GError **error)
{
    return store_read_file(store, hash, error);
}

struct file_reader get_file_reader(const request *r)
{
    return (struct file_reader){read_stored_file, get_store(r)};
}

const char *get_string_parameter(const request *r, const char *name)
{
    return json_get_string(request_get_parameters(r), name);
}

gint64 get_integer_parameter(const request *r, const char *name)
{
    return json_get_integer(request_get_parameters(r), name);
}

const char *get_unversioned_name(const request *r, GError **error)
{
    const char *name = get_string_parameter(r, "name");
    if (strchr(name, ':'))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "give the name alone here, without a version: '%.*s'",
                         (int)strcspn(name, ":"), name);
    return name;
}

json_t *api_get_document(void)
{
    return document;
}

static bool load_document(GError **error)
{
    g_autoptr(GBytes) text = embedded_get_bytes("openapi/openapi.yaml");
    document = document ? document : yaml_parse(text, "openapi.yaml", error);
    return document != NULL;
}

bool api_start(struct api_context *context, GError **error)
{
    static GArray *routes;
    routes = g_array_new(TRUE, FALSE, sizeof(struct route));
    const struct route *resources[] = {service_routes, prediction_routes, dataset_routes,
                                       sample_routes,  model_routes,      job_routes,
                                       run_routes,     camera_routes,     alert_routes,
                                       webhook_routes, incident_routes,   inference_routes};
    for (gsize i = 0; i < G_N_ELEMENTS(resources); i++)
        for (const struct route *route = resources[i]; route->operation_id; route++)
            g_array_append_vals(routes, route, 1);

    return load_document(error) &&
           http_start((struct http_config){context->settings, document,
                                           (struct route *)routes->data, context},
                      error);
}

json_t *api_parse_parameter(const char *name, const char *text, const char *what, GError **error)
{
    if (!load_document(error))
        return NULL;
    json_t *parameters = json_object_get(json_object_get(document, "components"), "parameters");
    json_t *schema = json_object_get(json_object_get(parameters, name), "schema");
    json_auto_t *value = schema_parse(document, schema, text);
    return schema_check(document, schema, value, what, error) ? json_incref(value) : NULL;
}

bool api_validate(const char *schema, json_t *value, const char *what, GError **error)
{
    json_auto_t *reference = json_pack("{s:s+}", "$ref", "#/components/schemas/", schema);
    return load_document(error) && schema_check(document, reference, value, what, error);
}
