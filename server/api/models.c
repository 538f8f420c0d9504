#include "api/resources.h"
#include "inference/model_cache.h"
#include "jobs/hub.h"
#include "models/export.h"

static const char BINARY[] = "application/octet-stream";

static bool list_models(request *r, GError **error)
{
    return reply_page(r, store_list_models(get_store(r), get_page(r), error));
}

static bool get_model(request *r, GError **error)
{
    return reply_json(r, 200,
                      store_get_model(get_store(r), get_string_parameter(r, "name"), error));
}

static bool put_model(request *r, GError **error)
{
    const char *name = get_unversioned_name(r, error);
    GBytes *file = name ? request_get_body(r, error) : NULL;
    json_auto_t *card =
        file ? model_cache_validate_file(api_get_context(r)->models, file, error) : NULL;
    return card && reply_json(r, 201, store_add_model(get_store(r), name, file, card, error));
}

static bool delete_model(request *r, GError **error)
{
    return store_delete_model(get_store(r), get_string_parameter(r, "name"), error);
}

static bool get_onnx(request *r, GError **error)
{
    g_autofree char *version = NULL;
    g_autoptr(model) m = model_cache_get(api_get_context(r)->models,
                                         get_string_parameter(r, "name"), NULL, &version, error);
    return m && reply_bytes(r, BINARY, model_export_onnx(m));
}

static bool get_weights(request *r, GError **error)
{
    if (g_strcmp0(get_string_parameter(r, "format"), "onnx") == 0)
        return get_onnx(r, error);
    g_auto(model_address) address = {0};
    return store_find_model(get_store(r), get_string_parameter(r, "name"), NULL, &address, error) &&
           reply_bytes(r, BINARY, store_read_file(get_store(r), address.hash, error));
}

static bool promote_model(request *r, GError **error)
{
    const char *name = get_unversioned_name(r, error);
    gint64 version = json_get_integer(request_get_json(r), "version");
    return name && reply_json(r, 200, store_promote_model(get_store(r), name, version, error));
}

static bool get_defaults(request *r, GError **error)
{
    return reply_json(r, 200, store_get_defaults(get_store(r), error));
}

static bool set_default(request *r, GError **error)
{
    return store_set_default(get_store(r), get_string_parameter(r, "task"),
                             json_get_string(request_get_json(r), "model"), error) &&
           get_defaults(r, error);
}

static char *format_hub_name(const request *r)
{
    return g_strconcat("timm/", get_string_parameter(r, "weights"), NULL);
}

static bool get_backbone(request *r, GError **error)
{
    g_autofree char *name = format_hub_name(r);
    return reply_bytes(r, BINARY, hub_get(get_store(r), api_get_context(r)->settings, name, error));
}

static bool put_backbone(request *r, GError **error)
{
    g_autofree char *name = format_hub_name(r);
    GBytes *file = request_get_body(r, error);
    return file && hub_put(get_store(r), name, file, error);
}

const struct route model_routes[] = {
    {"listModels", list_models, .body = BODY_NONE},
    {"getModel", get_model, .body = BODY_NONE, .is_routine = true},
    {"uploadModel", put_model, .body = BODY_MODEL},
    {"deleteModel", delete_model, .body = BODY_NONE},
    {"getWeights", get_weights, .body = BODY_NONE},
    {"promoteModel", promote_model, .body = BODY_JSON},
    {"getDefaults", get_defaults, .body = BODY_NONE, .is_routine = true},
    {"setDefault", set_default, .body = BODY_JSON},
    {"getBackbone", get_backbone, .body = BODY_NONE},
    {"uploadBackbone", put_backbone, .body = BODY_MODEL},
    {0},
};
