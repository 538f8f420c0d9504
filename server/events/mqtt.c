#include "events/mqtt.h"

#include "base/log.h"
#include "events/home_assistant.h"

#include <mosquitto.h>

enum {
    QOS_AT_LEAST_ONCE = 1,
    KEEPALIVE_SECONDS = 30,
    SYNC_INTERVAL_MS = 500,
    MAX_BACKOFF_SECONDS = 30,
    PLAIN_PORT = 1883,
    TLS_PORT = 8883,
};

struct mqtt_client {
    GUri *url;
    /* Fixed for the process, so that a reconnection ends the broker's half-open session. */
    char *client_id;
    char *availability_topic;
    struct home_assistant *topics;

    /* Used only by the client's thread. */
    struct mosquitto *connection;
    int connack_code; /* -1 until the broker has answered */

    GMutex lock; /* for these two: */
    bool is_connected;
    char *error;
};

static bool uses_tls(GUri *url)
{
    return g_str_equal(g_uri_get_scheme(url), "mqtts");
}

/* `error` is NULL once connected. Only a change is logged. */
static void set_status(struct mqtt_client *client, const char *error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->lock);
    client->is_connected = !error;
    bool has_changed = g_set_str(&client->error, error);
    if (!error)
        log_info("connected to the MQTT broker");
    else if (has_changed)
        log_error("no connection to the MQTT broker: %s", error);
}

/* A failure ends the connection, and the next one publishes everything again. */
static void publish_retained(void *context, const char *topic, const void *payload, gsize size)
{
    struct mqtt_client *client = context;
    mosquitto_publish(client->connection, NULL, topic, (int)size, payload, QOS_AT_LEAST_ONCE, true);
}

static void publish_online(struct mqtt_client *client)
{
    publish_retained(client, client->availability_topic, "online", strlen("online"));
}

static void handle_connack(struct mosquitto *connection, void *context, int code)
{
    struct mqtt_client *client = context;
    client->connack_code = code;
    if (code != 0)
        return;
    set_status(client, NULL);
    home_assistant_reset(client->topics);
    home_assistant_sync(client->topics); /* before `online`, so that no stale state looks live */
    publish_online(client);
    g_autofree char *filter = home_assistant_get_status_filter(client->topics);
    mosquitto_subscribe(connection, NULL, filter, 0);
    mosquitto_subscribe(connection, NULL, client->availability_topic, 0);
}

static void handle_message(G_GNUC_UNUSED struct mosquitto *connection, void *context,
                           const struct mosquitto_message *message)
{
    struct mqtt_client *client = context;
    if (g_str_equal(message->topic, client->availability_topic)) {
        /* The last will of a previous process, whose session the broker ended late. */
        if (g_strcmp0(message->payload, "offline") == 0)
            publish_online(client);
    } else if (message->retain) {
        home_assistant_note_retained_topic(client->topics, message->topic);
    }
}

static int open_connection(struct mqtt_client *client)
{
    struct mosquitto *connection = client->connection;
    GUri *url = client->url;
    mosquitto_connect_callback_set(connection, handle_connack);
    mosquitto_message_callback_set(connection, handle_message);
    int result = mosquitto_will_set(connection, client->availability_topic, strlen("offline"),
                                    "offline", QOS_AT_LEAST_ONCE, true);
    if (!result)
        result =
            mosquitto_username_pw_set(connection, g_uri_get_user(url), g_uri_get_password(url));
    if (!result && uses_tls(url))
        result = mosquitto_int_option(connection, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
    if (!result && uses_tls(url))
        result = mosquitto_tls_set(connection, NULL, "/etc/ssl/certs", NULL, NULL, NULL);
    int default_port = uses_tls(url) ? TLS_PORT : PLAIN_PORT;
    int port = g_uri_get_port(url) > 0 ? g_uri_get_port(url) : default_port;
    return result ? result
                  : mosquitto_connect(connection, g_uri_get_host(url), port, KEEPALIVE_SECONDS);
}

/* Runs one connection until it fails. A new instance has no queued messages with old state. */
static void run_connection(struct mqtt_client *client)
{
    client->connection = mosquitto_new(client->client_id, true, client);
    client->connack_code = -1;
    gint64 next_sync = 0;
    int result = open_connection(client);
    while (result == MOSQ_ERR_SUCCESS) {
        if (client->connack_code == 0 && g_get_monotonic_time() >= next_sync) {
            home_assistant_sync(client->topics);
            next_sync = g_get_monotonic_time() + SYNC_INTERVAL_MS * G_TIME_SPAN_MILLISECOND;
        }
        result = mosquitto_loop(client->connection, SYNC_INTERVAL_MS, 1);
    }
    set_status(client, client->connack_code > 0 ? mosquitto_connack_string(client->connack_code)
                                                : mosquitto_strerror(result));
    g_clear_pointer(&client->connection, mosquitto_destroy);
}

/* It never sends DISCONNECT, so the broker publishes the last will however the process ends. */
static void *run_client(void *context)
{
    struct mqtt_client *client = context;
    for (int backoff_seconds = 1;;
         backoff_seconds = MIN(2 * backoff_seconds, MAX_BACKOFF_SECONDS)) {
        run_connection(client);
        if (client->connack_code == 0)
            backoff_seconds = 1;
        g_usleep((gulong)backoff_seconds * G_USEC_PER_SEC);
    }
    return NULL;
}

static bool is_valid_url(GUri *url)
{
    const char *host = url ? g_uri_get_host(url) : NULL;
    return host && *host && (uses_tls(url) || g_str_equal(g_uri_get_scheme(url), "mqtt")) &&
           !g_uri_get_query(url) && !g_uri_get_fragment(url) &&
           g_regex_match_simple("^/?[-_A-Za-z0-9]*$", g_uri_get_path(url), 0, 0);
}

struct mqtt_client *mqtt_start(struct store *store, const char *url, const char *public_url,
                               GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_HAS_PASSWORD, NULL);
    if (!is_valid_url(uri))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "--mqtt-url must be mqtt://[USER:PASSWORD@]HOST[:PORT][/PREFIX], or the "
                         "same with mqtts; percent-encode the login, and use only letters, digits, "
                         "dashes and underscores in PREFIX");
    const char *path = g_uri_get_path(uri);
    const char *prefix = strlen(path) > 1 ? path + 1 : "firetower";
    struct mqtt_client *client = g_new0(struct mqtt_client, 1);
    client->url = g_steal_pointer(&uri);
    client->client_id = g_strdup_printf("firetower%08x", g_random_int());
    client->topics = home_assistant_new((struct home_assistant_config){
        .store = store,
        .prefix = prefix,
        .public_url = public_url,
        .publish = publish_retained,
        .context = client,
    });
    client->availability_topic = home_assistant_get_availability_topic(client->topics);
    g_mutex_init(&client->lock);
    mosquitto_lib_init();
    g_thread_unref(g_thread_new("mqtt", run_client, client));
    return client;
}

json_t *mqtt_describe_status(struct mqtt_client *client)
{
    g_autofree char *url = g_uri_to_string_partial(client->url, G_URI_HIDE_USERINFO);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->lock);
    return json_pack("{s:s, s:b, s:s?}", "url", url, "connected", client->is_connected, "error",
                     client->error);
}
