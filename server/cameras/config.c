#include "cameras/config.h"

#include "dataset/sample.h"
#include "net/certificate.h"

#include <math.h>

enum { SILENT_AFTER_INTERVALS = 5, MAX_PINHOLE_DEGREES = 180 };

/* Replaces a URL's login, path and query, any of which can hold a secret. */
#define REDACTED_PATH "/***"

/* A scalar setting. The OpenAPI schema has its range. */
struct field {
    const char *key;
    gsize offset;
    enum { FIELD_STRING, FIELD_INTEGER, FIELD_NUMBER } type;
    double default_value;
};

#define FIELD(name) #name, offsetof(camera_config, name)

static const struct field fields[] = {
    {FIELD(username), FIELD_STRING, 0},
    {FIELD(password), FIELD_STRING, 0},
    {FIELD(tls_fingerprint), FIELD_STRING, 0},
    {FIELD(interval_seconds), FIELD_NUMBER, 60},
    {FIELD(model), FIELD_STRING, 0},
    {FIELD(min_score), FIELD_NUMBER, NAN},
    {FIELD(sensitivity), FIELD_NUMBER, DEFAULT_SENSITIVITY},
    {FIELD(size), FIELD_INTEGER, 0},
    {FIELD(tile), FIELD_INTEGER, 0},
    {FIELD(confirm_frames), FIELD_INTEGER, 3},
    {FIELD(window_frames), FIELD_INTEGER, 5},
    {FIELD(quiet_seconds), FIELD_INTEGER, DEFAULT_QUIET_SECONDS},
    {FIELD(silent_seconds), FIELD_INTEGER, 0},
    {FIELD(frozen_frames), FIELD_INTEGER, 5},
    {FIELD(latitude), FIELD_NUMBER, NAN},
    {FIELD(longitude), FIELD_NUMBER, NAN},
    {FIELD(azimuth), FIELD_NUMBER, NAN},
    {FIELD(field_of_view), FIELD_NUMBER, NAN},
    {FIELD(projection), FIELD_STRING, 0},
};

static double parse_number(const json_t *value, double default_value)
{
    return json_is_number(value) ? json_number_value(value) : default_value;
}

/* NULL for NAN. */
static json_t *serialize_number(double value)
{
    return value == round(value) ? json_integer((json_int_t)value) : json_real(value);
}

static void parse_field(camera_config *config, const struct field *field, const json_t *value)
{
    void *member = G_STRUCT_MEMBER_P(config, field->offset);
    if (field->type == FIELD_STRING)
        *(char **)member = g_strdup(json_string_value(value));
    else if (field->type == FIELD_INTEGER)
        *(int *)member = (int)parse_number(value, field->default_value);
    else
        *(double *)member = parse_number(value, field->default_value);
}

/* NULL if the setting is unset. */
static json_t *serialize_field(const camera_config *config, const struct field *field)
{
    const void *member = G_STRUCT_MEMBER_P(config, field->offset);
    if (field->type == FIELD_STRING)
        return json_string(*(char *const *)member);
    if (field->type == FIELD_INTEGER)
        return *(const int *)member ? json_integer(*(const int *)member) : NULL;
    return serialize_number(*(const double *)member);
}

static GArray *parse_zones(const json_t *json, GError **error)
{
    g_autoptr(GArray) zones = g_array_new(FALSE, FALSE, sizeof(struct box));
    for (size_t i = 0; i < json_array_size(json); i++) {
        struct box zone = box_from_json(json_array_get(json, i));
        if (zone.x_min >= zone.x_max || zone.y_min >= zone.y_max)
            return fail_null(error, ERROR_INVALID_ARGUMENT, "ignore zone %zu has no area", i + 1);
        g_array_append_val(zones, zone);
    }
    return g_steal_pointer(&zones);
}

static json_t *serialize_zones(const GArray *zones)
{
    json_t *json = json_array();
    for (guint i = 0; i < zones->len; i++)
        json_array_append_new(json, box_to_json(g_array_index(zones, struct box, i)));
    return json;
}

static const struct view_config *find_view(const camera_config *config, const char *name)
{
    for (guint i = 0; i < config->views->len; i++)
        if (g_str_equal(g_array_index(config->views, struct view_config, i).name, name))
            return &g_array_index(config->views, struct view_config, i);
    return NULL;
}

static void clear_view(void *pointer)
{
    struct view_config *view = pointer;
    g_free(view->name);
    g_clear_pointer(&view->ignore_zones, g_array_unref);
}

static bool check_projection(const camera_config *config, double field_of_view, GError **error)
{
    if (g_strcmp0(config->projection, "pinhole") == 0 && field_of_view >= MAX_PINHOLE_DEGREES)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "a pinhole 'projection' needs a 'field_of_view' under %d degrees, not %g",
                    MAX_PINHOLE_DEGREES, field_of_view);
    return true;
}

static bool parse_view(camera_config *config, const json_t *json, GError **error)
{
    const char *name = json_get_string(json, "name");
    if (find_view(config, name))
        return fail(error, ERROR_INVALID_ARGUMENT, "'views' has the name '%s' twice", name);
    const json_t *zones = json_object_get(json, "ignore_zones");
    struct view_config view = {.name = g_strdup(name),
                               .ignore_zones = zones ? parse_zones(zones, error) : NULL,
                               .azimuth = parse_number(json_object_get(json, "azimuth"), NAN),
                               .field_of_view =
                                   parse_number(json_object_get(json, "field_of_view"), NAN)};
    g_array_append_val(config->views, view);
    return (!zones || view.ignore_zones) && check_projection(config, view.field_of_view, error);
}

/* NULL if there are none. */
static json_t *serialize_views(const GArray *views)
{
    json_t *json = views->len ? json_array() : NULL;
    for (guint i = 0; i < views->len; i++) {
        const struct view_config *view = &g_array_index(views, struct view_config, i);
        json_array_append_new(
            json, json_pack("{s:s, s:o*, s:o*, s:o*}", "name", view->name, "ignore_zones",
                            view->ignore_zones ? serialize_zones(view->ignore_zones) : NULL,
                            "azimuth", serialize_number(view->azimuth), "field_of_view",
                            serialize_number(view->field_of_view)));
    }
    return json;
}

/* NULL if `url` is malformed, or has a scheme that no source reads. */
static char *redact_url(const char *url)
{
    static const char *const schemes[] = {"http", "https", "rtsp", "rtsps", NULL};
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL);
    if (!uri || !g_uri_get_host(uri) || !g_strv_contains(schemes, g_uri_get_scheme(uri)))
        return NULL;
    return g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), NULL, g_uri_get_host(uri),
                      g_uri_get_port(uri), REDACTED_PATH, NULL, NULL);
}

static bool check_url(const char *url, GError **error)
{
    g_autofree char *redacted_url = redact_url(url);
    if (!redacted_url)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "'url' must be a well-formed http, https, rtsp or rtsps URL");
    if (g_str_has_suffix(url, REDACTED_PATH))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "'url' is redacted, and is not this camera's current URL; send the whole URL");
    return true;
}

static int get_default_silent_seconds(const camera_config *config)
{
    return (int)ceil(SILENT_AFTER_INTERVALS * config->interval_seconds);
}

camera_config *camera_config_parse(const json_t *json, GError **error)
{
    g_autoptr(camera_config) config = g_atomic_rc_box_new0(camera_config);
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++)
        parse_field(config, &fields[i], json_object_get(json, fields[i].key));
    if (!config->silent_seconds)
        config->silent_seconds = get_default_silent_seconds(config);
    if (config->confirm_frames > config->window_frames)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "'confirm_frames' must be at most 'window_frames', which is %d",
                         config->window_frames);

    config->ignore_zones = parse_zones(json_object_get(json, "ignore_zones"), error);
    if (!config->ignore_zones || !check_projection(config, config->field_of_view, error))
        return NULL;
    config->views = g_array_new(FALSE, FALSE, sizeof(struct view_config));
    g_array_set_clear_func(config->views, clear_view);
    const json_t *views = json_object_get(json, "views");
    for (size_t i = 0; i < json_array_size(views); i++)
        if (!parse_view(config, json_array_get(views, i), error))
            return NULL;

    g_autofree char *fingerprint = g_steal_pointer(&config->tls_fingerprint);
    config->tls_fingerprint =
        fingerprint ? certificate_normalize_fingerprint(fingerprint, error) : NULL;
    if (fingerprint && !config->tls_fingerprint)
        return NULL;

    const char *private_url = json_get_string(json, "private_url");
    config->url = g_strdup(private_url ? private_url : json_get_string(json, "url"));
    return !config->url || check_url(config->url, error) ? g_steal_pointer(&config) : NULL;
}

json_t *camera_config_to_json(const camera_config *config)
{
    json_t *json = json_object();
    if (config->url) {
        g_autofree char *redacted_url = redact_url(config->url);
        json_object_set_new(json, "url", json_text(redacted_url));
        json_object_set_new(json, "private_url", json_string(config->url));
    }
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set_new(json, fields[i].key, serialize_field(config, &fields[i]));
    json_object_set_new(json, "ignore_zones", serialize_zones(config->ignore_zones));
    json_object_set_new(json, "views", serialize_views(config->views));
    return json;
}

/* Whether the `url` of `json` is the one that the API shows for `config`. */
static bool has_redacted_url(const json_t *json, const camera_config *config)
{
    g_autofree char *redacted_url = config->url ? redact_url(config->url) : NULL;
    return redacted_url && json_field_is(json, "url", redacted_url);
}

camera_config *camera_config_replace(const camera_config *config, const json_t *json,
                                     GError **error)
{
    json_auto_t *merged = json_deep_copy(json);
    if (has_redacted_url(json, config)) {
        json_object_set_new(merged, "private_url", json_string(config->url));
        if (!json_object_get(json, "password"))
            json_object_set_new(merged, "password", json_string(config->password));
    }
    return camera_config_parse(merged, error);
}

camera_config *camera_config_apply_patch(const camera_config *config, const json_t *patch,
                                         GError **error)
{
    json_auto_t *merged = camera_config_to_json(config);
    if (json_object_get(patch, "url") && !has_redacted_url(patch, config)) {
        json_object_del(merged, "private_url");
        json_object_del(merged, "username");
        json_object_del(merged, "password");
        json_object_del(merged, "tls_fingerprint");
    }
    if (json_object_get(patch, "interval_seconds"))
        json_object_del(merged, "silent_seconds");
    json_object_update_new(merged, json_deep_copy(patch));
    return camera_config_parse(merged, error);
}

bool camera_config_has_default_silence(const camera_config *config)
{
    return config->silent_seconds == get_default_silent_seconds(config);
}

const GArray *camera_config_get_ignore_zones(const camera_config *config, const char *view_name)
{
    const struct view_config *view = find_view(config, view_name);
    return view && view->ignore_zones ? view->ignore_zones : config->ignore_zones;
}

double camera_config_compute_bearing(const camera_config *config, const char *view_name,
                                     bool is_touring, double x)
{
    const struct view_config *view = find_view(config, view_name);
    double azimuth = is_touring ? NAN : config->azimuth, field_of_view = config->field_of_view;
    if (view && !isnan(view->azimuth))
        azimuth = view->azimuth;
    if (view && !isnan(view->field_of_view))
        field_of_view = view->field_of_view;

    const double radians_per_degree = G_PI / 180;
    double offset = field_of_view * (x - 0.5);
    if (field_of_view < MAX_PINHOLE_DEGREES && g_strcmp0(config->projection, "panorama") != 0)
        offset =
            atan((2 * x - 1) * tan(field_of_view / 2 * radians_per_degree)) / radians_per_degree;
    return fmod(round(10 * (azimuth + offset + 360)), 3600) / 10;
}

camera_config *camera_config_ref(camera_config *config)
{
    return g_atomic_rc_box_acquire(config);
}

static void clear_config(void *pointer)
{
    camera_config *config = pointer;
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++)
        if (fields[i].type == FIELD_STRING)
            g_free(G_STRUCT_MEMBER(char *, config, fields[i].offset));
    g_free(config->url);
    g_clear_pointer(&config->views, g_array_unref);
    g_clear_pointer(&config->ignore_zones, g_array_unref);
}

void camera_config_unref(camera_config *config)
{
    g_atomic_rc_box_release_full(config, clear_config);
}
