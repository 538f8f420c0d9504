/* The input is a JSON body, which every operation's schema gets; and also a parameter's text. */
#include "api/resources.h"
#include "base/times.h"
#include "base/yaml.h"
#include "http/schema.h"

#include "target.h"

static json_t *load_spec(void)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new("openapi/openapi.yaml", FALSE, NULL);
    g_autoptr(GBytes) text = g_mapped_file_get_bytes(file);
    return yaml_parse(text, "the spec", NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static json_t *spec;
    spec = spec ? spec : load_spec();
    g_autoptr(GBytes) body = g_bytes_new_static(data, size);
    g_autofree char *text = g_strndup((const char *)data, size);
    const char *name;
    json_t *item;
    json_object_foreach (json_object_get(json_object_get(spec, "components"), "schemas"), name,
                         item) {
        if (!json_is_false(json_object_get(item, "additionalProperties")))
            continue; /* it is only ever a reply */
        g_autoptr(GError) error = NULL;
        json_auto_t *value = schema_read(spec, item, body, 1, &error);
        require_one_of(value, error);
    }
    json_object_foreach (json_object_get(json_object_get(spec, "components"), "parameters"), name,
                         item) {
        json_auto_t *value = schema_parse(spec, json_object_get(item, "schema"), text);
        schema_check(spec, json_object_get(item, "schema"), value, name, NULL);
    }
    gint64 time;
    if (time_parse(text, &time, NULL))
        json_decref(json_time(time));
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) decoded = decode_base64(text, &error);
    require_one_of(decoded, error);
    return 0;
}
