#include "events/home_assistant.h"

#include "events/alert_image.h"
#include "events/message.h"
#include "store/alerts.h"
#include "store/summaries.h"

struct home_assistant {
    struct home_assistant_config config;
    /* Camera name to the camera_summary last published, or to NULL if the broker has an older one.
     */
    GHashTable *published;
};

/* A camera's entities. Each has a state topic with its `key` as the last level. */
static const struct entity {
    const char *key, *component, *name, *topic_field;
} entities[] = {
    {"smoke", "binary_sensor", "Smoke", "state_topic"},
    {"status", "sensor", "Status", "state_topic"},
    {"image", "image", "Latest alert", "image_topic"},
};

static const char *const auxiliary_keys[] = {"alert", "watching"};

static GHashTable *create_summary_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)camera_summary_free);
}

struct home_assistant *home_assistant_new(struct home_assistant_config config)
{
    struct home_assistant topics = {config, create_summary_table()};
    return g_memdup2(&topics, sizeof topics);
}

char *home_assistant_get_availability_topic(const struct home_assistant *topics)
{
    return g_strconcat(topics->config.prefix, "/availability", NULL);
}

static char *format_topic(const struct home_assistant *topics, const char *camera, const char *key)
{
    return g_strjoin("/", topics->config.prefix, "cameras", camera, key, NULL);
}

/* Discovery topics allow no dots. A hash keeps `a.b` distinct from `a_b`. */
static char *format_device_id(const struct home_assistant *topics, const char *camera)
{
    if (!strchr(camera, '.'))
        return g_strjoin("_", topics->config.prefix, camera, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, camera, -1);
    return g_strdelimit(g_strdup_printf("%s_%s_%.8s", topics->config.prefix, camera, hash), ".",
                        '_');
}

/* A NULL `payload` deletes the topic. */
static void publish_bytes(const struct home_assistant *topics, const char *topic, GBytes *payload)
{
    gsize size = 0;
    const void *data = payload ? g_bytes_get_data(payload, &size) : NULL;
    topics->config.publish(topics->config.context, topic, data, size);
}

static void publish_state(const struct home_assistant *topics, const char *camera, const char *key,
                          GBytes *payload)
{
    g_autofree char *topic = format_topic(topics, camera, key);
    publish_bytes(topics, topic, payload);
}

static void publish_text(const struct home_assistant *topics, const char *camera, const char *key,
                         const char *text)
{
    g_autoptr(GBytes) payload = g_bytes_new_static(text, strlen(text));
    publish_state(topics, camera, key, payload);
}

static void publish_discovery(const struct home_assistant *topics, const char *camera,
                              const struct entity *entity, GBytes *payload)
{
    g_autofree char *device_id = format_device_id(topics, camera);
    g_autofree char *topic =
        g_strjoin("/", "homeassistant", entity->component, device_id, entity->key, "config", NULL);
    publish_bytes(topics, topic, payload);
}

static GBytes *build_discovery(const struct home_assistant *topics, const char *camera,
                               const struct entity *entity)
{
    g_autofree char *device_id = format_device_id(topics, camera);
    g_autofree char *state_topic = format_topic(topics, camera, entity->key);
    g_autofree char *server_topic = home_assistant_get_availability_topic(topics);
    json_t *device =
        json_pack("{s:[s], s:s, s:s, s:s*}", "identifiers", device_id, "name", camera,
                  "manufacturer", "firetower", "configuration_url", topics->config.public_url);
    json_t *origin = json_pack("{s:s, s:s}", "name", "firetower", "sw_version", FIRETOWER_VERSION);
    json_t *availability = json_pack("[{s:s}]", "topic", server_topic);
    json_auto_t *config =
        json_pack("{s:s, s:o, s:s, s:o, s:o, s:o}", "name", entity->name, "unique_id",
                  json_sprintf("%s_%s", device_id, entity->key), entity->topic_field, state_topic,
                  "availability", availability, "device", device, "origin", origin);
    if (g_str_equal(entity->key, "smoke")) {
        g_autofree char *watching_topic = format_topic(topics, camera, "watching");
        g_autofree char *alert_topic = format_topic(topics, camera, "alert");
        json_array_append_new(availability, json_pack("{s:s}", "topic", watching_topic));
        json_object_update_new(config, json_pack("{s:s, s:s, s:s}", "device_class", "smoke",
                                                 "availability_mode", "all",
                                                 "json_attributes_topic", alert_topic));
    } else if (g_str_equal(entity->key, "image")) {
        json_object_set_new(config, "content_type", json_string("image/jpeg"));
    }
    return json_to_bytes(config);
}

/* The smoke sensor's attributes. */
static GBytes *build_alert_attributes(const struct home_assistant *topics, gint64 alert_id)
{
    static const char *const keys[] = {"id", "label", "score", "bearing", "first_seen"};
    json_auto_t *alert = store_get_alert(topics->config.store, alert_id, NULL);
    g_autofree char *link = alert ? format_alert_link(topics->config.public_url, alert_id) : NULL;
    json_auto_t *attributes = json_pack("{s:s*}", "link", link);
    for (gsize i = 0; alert && i < G_N_ELEMENTS(keys); i++)
        json_object_set(attributes, keys[i], json_object_get(alert, keys[i]));
    return json_to_bytes(attributes);
}

/* `previous` is NULL to publish everything. The alert goes first, for automations to read. */
static void publish_camera(const struct home_assistant *topics,
                           const struct camera_summary *previous,
                           const struct camera_summary *camera)
{
    for (gsize i = 0; !previous && i < G_N_ELEMENTS(entities); i++) {
        g_autoptr(GBytes) discovery = build_discovery(topics, camera->name, &entities[i]);
        publish_discovery(topics, camera->name, &entities[i], discovery);
    }
    if (!previous || previous->alert_id != camera->alert_id ||
        previous->evidence_time_ms != camera->evidence_time_ms) {
        g_autoptr(GBytes) attributes = build_alert_attributes(topics, camera->alert_id);
        g_autoptr(GBytes) jpeg = alert_image_render(topics->config.store, camera->alert_id);
        publish_state(topics, camera->name, "alert", attributes);
        if (jpeg)
            publish_state(topics, camera->name, "image", jpeg);
    }
    bool has_smoke_changed = !previous || previous->has_smoke != camera->has_smoke;
    bool has_status_changed = !previous || !g_str_equal(previous->status, camera->status);
    if (has_smoke_changed)
        publish_text(topics, camera->name, "smoke", camera->has_smoke ? "ON" : "OFF");
    if (has_status_changed)
        publish_text(topics, camera->name, "status", camera->status);
    /* A camera that cannot see must not read as "clear"; an open alert stays visible. */
    bool is_available = camera->has_smoke || g_str_equal(camera->status, "ok");
    if (has_smoke_changed || has_status_changed)
        publish_text(topics, camera->name, "watching", is_available ? "online" : "offline");
}

static void delete_camera_topics(const struct home_assistant *topics, const char *camera)
{
    for (gsize i = 0; i < G_N_ELEMENTS(auxiliary_keys); i++)
        publish_state(topics, camera, auxiliary_keys[i], NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(entities); i++) {
        publish_discovery(topics, camera, &entities[i], NULL);
        publish_state(topics, camera, entities[i].key, NULL);
    }
}

void home_assistant_sync(struct home_assistant *topics)
{
    g_autoptr(GPtrArray) cameras = store_list_camera_summaries(topics->config.store, NULL);
    if (!cameras)
        return;
    g_autoptr(GHashTable) previous = topics->published;
    topics->published = create_summary_table();
    for (guint i = 0; i < cameras->len; i++) {
        struct camera_summary *camera = g_steal_pointer(&cameras->pdata[i]);
        publish_camera(topics, g_hash_table_lookup(previous, camera->name), camera);
        g_hash_table_remove(previous, camera->name);
        g_hash_table_insert(topics->published, g_strdup(camera->name), camera);
    }
    GHashTableIter deleted;
    g_hash_table_iter_init(&deleted, previous);
    for (void *name; g_hash_table_iter_next(&deleted, &name, NULL);)
        delete_camera_topics(topics, name);
}

void home_assistant_reset(struct home_assistant *topics)
{
    g_hash_table_remove_all(topics->published);
}

char *home_assistant_get_status_filter(const struct home_assistant *topics)
{
    return format_topic(topics, "+", "status");
}

void home_assistant_note_retained_topic(struct home_assistant *topics, const char *topic)
{
    g_auto(GStrv) levels = g_strsplit(topic, "/", -1); /* PREFIX, "cameras", NAME, "status" */
    if (g_strv_length(levels) == 4 && !g_hash_table_contains(topics->published, levels[2]))
        g_hash_table_insert(topics->published, g_strdup(levels[2]), NULL);
}
