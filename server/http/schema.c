#include "http/schema.h"

#include "base/units.h"

#include <math.h>

json_t *schema_resolve(const json_t *document, json_t *node)
{
    const char *reference = json_get_string(node, "$ref");
    if (!reference)
        return node;
    g_auto(GStrv) keys = g_strsplit(reference + strlen("#/"), "/", -1);
    json_t *target = json_object_get(document, keys[0]);
    for (char **key = keys + 1; *key; key++)
        target = json_object_get(target, *key);
    return target;
}

static bool reject_value(GError **error, const char *name, const char *requirement,
                         const json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    return fail(error, ERROR_INVALID_ARGUMENT, "'%s' must be %s, not %.80s", name, requirement,
                text);
}

static bool check_number(const json_t *schema, const json_t *value, const char *name,
                         GError **error)
{
    bool is_integer = json_field_is(schema, "type", "integer");
    bool is_exclusive = json_get_boolean(schema, "exclusiveMinimum");
    double number = json_number_value(value), minimum = json_get_number(schema, "minimum");
    double maximum = json_get_number(schema, "maximum"),
           multiple = json_get_number(schema, "multipleOf");
    bool has_minimum = json_object_get(schema, "minimum"),
         has_maximum = json_object_get(schema, "maximum");
    if (json_is_number(value) && (!is_integer || json_is_integer(value)) &&
        (!has_minimum || (is_exclusive ? number > minimum : number >= minimum)) &&
        (!has_maximum || number <= maximum) && (multiple == 0 || fmod(number, multiple) == 0))
        return true;

    g_autoptr(GString) requirement = g_string_new(is_integer ? "an integer" : "a number");
    if (multiple > 0)
        g_string_printf(requirement, "a multiple of %g", multiple);
    if (has_minimum)
        g_string_append_printf(requirement, is_exclusive ? " above %.10g" : " from %.10g", minimum);
    if (has_maximum)
        g_string_append_printf(requirement, is_exclusive ? " and at most %.10g" : " to %.10g",
                               maximum);
    return reject_value(error, name, requirement->str, value);
}

static bool check_string(const json_t *schema, const json_t *value, const char *name,
                         GError **error)
{
    json_t *choices = json_object_get(schema, "enum");
    bool is_listed = !choices;
    for (size_t i = 0; i < json_array_size(choices); i++)
        is_listed |= json_equal(json_array_get(choices, i), value) != 0;
    if (!is_listed) {
        g_autofree char *names = json_list_names(choices);
        g_autofree char *requirement = g_strconcat("one of ", names, NULL);
        return reject_value(error, name, requirement, value);
    }
    if (!json_is_string(value) && json_field_is(schema, "format", "password"))
        return fail(error, ERROR_INVALID_ARGUMENT, "'%s' must be a string, in quotes", name);
    if (!json_is_string(value))
        return reject_value(error, name, "a string", value);
    gint64 max_length = json_get_integer(schema, "maxLength");
    if (max_length && g_utf8_strlen(json_string_value(value), -1) > max_length)
        return fail(error, ERROR_INVALID_ARGUMENT, "'%s' may have at most %d characters", name,
                    (int)max_length);
    const char *pattern = json_get_string(schema, "pattern");
    return !pattern ||
           g_regex_match_simple(pattern, json_string_value(value), G_REGEX_DOLLAR_ENDONLY, 0) ||
           reject_value(error, name, json_get_string(schema, "x-form"), value);
}

static bool check_array(const json_t *document, const json_t *schema, const json_t *value,
                        const char *name, GError **error)
{
    gint64 size = (gint64)json_array_size(value), minimum = json_get_integer(schema, "minItems");
    gint64 maximum = json_get_integer(schema, "maxItems");
    if (!json_is_array(value) || size < minimum || (maximum && size > maximum)) {
        g_autofree char *requirement =
            maximum ? g_strdup_printf("a list of %d to %d items", (int)minimum, (int)maximum)
                    : g_strdup("a list");
        return reject_value(error, name, requirement, value);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!schema_check(document, json_object_get(schema, "items"), json_array_get(value, i),
                          name, error))
            return false;
    return true;
}

static bool check_object(const json_t *document, const json_t *schema, json_t *value,
                         const char *name, GError **error)
{
    if (!json_is_object(value))
        return reject_value(error, name, "an object", value);
    json_t *properties = json_object_get(schema, "properties"), *field;
    const char *key;
    void *next;
    json_object_foreach_safe(value, next, key, field)
    {
        json_t *property = json_object_get(properties, key);
        if (!property && json_is_false(json_object_get(schema, "additionalProperties"))) {
            g_autofree char *known = json_list_names(properties);
            return fail(error, ERROR_INVALID_ARGUMENT,
                        "'%s' has no field '%.80s'; its fields are %s", name, key, known);
        }
        if (property && json_is_null(field) && !json_get_boolean(property, "nullable"))
            json_object_del(value, key);
        else if (property && !schema_check(document, property, field, key, error))
            return false;
    }
    const json_t *required = json_object_get(schema, "required");
    for (size_t i = 0; i < json_array_size(required); i++) {
        key = json_string_value(json_array_get(required, i));
        if (!json_object_get(value, key))
            return fail(error, ERROR_INVALID_ARGUMENT, "'%s' needs the field '%s'", name, key);
    }
    return true;
}

bool schema_check(const json_t *document, json_t *schema, json_t *value, const char *name,
                  GError **error)
{
    schema = schema_resolve(document, schema);
    if (json_is_null(value) && json_get_boolean(schema, "nullable"))
        return true;
    /* OpenAPI 3.0 has to wrap a $ref in allOf to describe it. */
    if (json_object_get(schema, "allOf"))
        return schema_check(document, json_array_get(json_object_get(schema, "allOf"), 0), value,
                            name, error);
    if (json_field_is(schema, "type", "object"))
        return check_object(document, schema, value, name, error);
    if (json_field_is(schema, "type", "array"))
        return check_array(document, schema, value, name, error);
    if (json_field_is(schema, "type", "string"))
        return check_string(schema, value, name, error);
    if (json_field_is(schema, "type", "boolean"))
        return json_is_boolean(value) || reject_value(error, name, "true or false", value);
    /* A schema without a type accepts any value. */
    return !json_object_get(schema, "type") || check_number(schema, value, name, error);
}

json_t *schema_parse(const json_t *document, json_t *schema, const char *text)
{
    schema = schema_resolve(document, schema);
    gint64 integer;
    char *rest;
    double number = g_ascii_strtod(text, &rest);
    if (json_field_is(schema, "type", "integer") &&
        g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &integer, NULL))
        return json_integer(integer);
    if (json_field_is(schema, "type", "number") && *text && !*rest && isfinite(number))
        return json_real(number);
    /* Python's clients send True. */
    bool is_true = g_ascii_strcasecmp(text, "true") == 0 || g_str_equal(text, "1");
    bool is_false = g_ascii_strcasecmp(text, "false") == 0 || g_str_equal(text, "0");
    return json_field_is(schema, "type", "boolean") && (is_true || is_false) ? json_boolean(is_true)
                                                                             : json_text(text);
}

/* Parsed, a text's structure takes fifty times its size, so only long strings may be beyond the
 * limit. */
static bool check_structure(GBytes *body, int max_json_mb, GError **error)
{
    enum { LONG_STRING = 1000 };
    gsize size;
    const char *cursor = g_bytes_get_data(body, &size), *end = cursor + size;
    gint64 structure = (gint64)size;
    while (structure > max_json_mb * MEGABYTE &&
           (cursor = memchr(cursor, '"', (gsize)(end - cursor)))) {
        const char *string_start = cursor++;
        while (cursor < end && *cursor != '"')
            cursor += *cursor == '\\' && cursor + 1 < end ? 2 : 1;
        structure -= cursor - string_start > LONG_STRING ? cursor - string_start : 0;
        cursor += cursor < end;
    }
    return structure <= max_json_mb * MEGABYTE ||
           fail(error, ERROR_TOO_LARGE,
                "images aside, the JSON is over the limit of %d MB (--max-json-mb)", max_json_mb);
}

json_t *schema_read(const json_t *document, json_t *schema, GBytes *body, int max_json_mb,
                    GError **error)
{
    if (!check_structure(body, max_json_mb, error))
        return NULL;
    json_auto_t *value = json_parse(body, "the body", error);
    bool valid = value && schema_check(document, schema, value, "body", error);
    return valid ? json_incref(value) : NULL;
}
