#include "base/json.h"

#include <math.h>

const char *json_get_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

gint64 json_get_integer(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (!json_is_real(value))
        return json_integer_value(value);
    /* Converting a double that is out of range is undefined. */
    double real = json_real_value(value);
    return real >= 0x1p63 ? G_MAXINT64 : (gint64)fmax(real, -0x1p63);
}

double json_get_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool json_get_boolean(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool json_field_is(const json_t *object, const char *key, const char *text)
{
    return g_strcmp0(json_get_string(object, key), text) == 0;
}

json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_float(float value)
{
    if (!isfinite(value))
        return json_null();
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (int digits = 6;; digits++) {
        g_snprintf(text, sizeof text, "%.*g", digits, (double)value);
        double shortened = g_ascii_strtod(text, NULL);
        if ((float)shortened == value)
            return json_real(shortened);
    }
}

json_t *json_from_strv(char *const *strings)
{
    json_t *array = json_array();
    for (; strings && *strings; strings++)
        json_array_append_new(array, json_text(*strings));
    return array;
}

GStrv json_to_strv(const json_t *array)
{
    if (!json_is_array(array))
        return NULL;
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (!text)
            return NULL;
        g_strv_builder_add(strings, text);
    }
    return g_strv_builder_end(strings);
}

char *json_list_names(json_t *names)
{
    GString *list = g_string_new(NULL);
    size_t i;
    const char *key;
    json_t *item;
    json_array_foreach (names, i, item)
        g_string_append_printf(list, "%s%s", i ? ", " : "", json_string_value(item));
    json_object_foreach (names, key, item)
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", key);
    return g_string_free(list, FALSE);
}

json_t *json_parse(GBytes *text, const char *what, GError **error)
{
    gsize size;
    const char *data = g_bytes_get_data(text, &size);
    json_error_t parse_error;
    json_t *value = json_loadb(size ? data : "", size, JSON_REJECT_DUPLICATES, &parse_error);
    /* The excerpt in Jansson's message may contain a password. */
    char *excerpt = value ? NULL : strstr(parse_error.text, " near '");
    if (excerpt && json_error_code(&parse_error) != json_error_duplicate_key)
        *excerpt = '\0';
    if (!value)
        fail(error, ERROR_INVALID_ARGUMENT, "%s is not valid JSON: %s at line %d, column %d", what,
             parse_error.text, parse_error.line, parse_error.column);
    return value;
}

GBytes *json_to_bytes(const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    return g_bytes_new_take(text, strlen(text));
}

json_t *json_version_ref(const json_t *version)
{
    if (!version)
        return json_null();
    return json_sprintf("%s:%d", json_get_string(version, "name"),
                        (int)json_get_integer(version, "version"));
}
