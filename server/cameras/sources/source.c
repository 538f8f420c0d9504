#include "cameras/sources/source.h"

#include "base/settings.h"
#include "base/times.h"
#include "net/certificate.h"
#include "net/fetch.h"
#include "vision/video.h"

enum {
    HTTP_TIMEOUT_SECONDS = 20,
    /* Below this interval, waiting for a new connection's first keyframe would delay frames. */
    MIN_RECONNECT_INTERVAL_SECONDS = 10,
    PERMITS_PER_THREAD = 2,
    PERMIT_STALL_USEC = G_USEC_PER_SEC,
};

struct camera_source {
    camera_config *config;
    video_reader *stream; /* NULL while disconnected */
    gint64 last_frame_time;
};

/*
 * Limits how many new connections decode at once. Streams from one recorder have simultaneous
 * keyframes, and decoding all of them together would take tens of megabytes for each.
 */
static struct {
    GMutex mutex;
    GCond released;
    int holder_count;
    gint64 last_grant_time; /* monotonic */
} decode_permits;

/* The limit yields after PERMIT_STALL_USEC, so that hung decoders cannot block the other cameras.
 */
static void acquire_decode_permit(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&decode_permits.mutex);
    while (decode_permits.holder_count >= PERMITS_PER_THREAD * settings.threads) {
        gint64 deadline = decode_permits.last_grant_time + PERMIT_STALL_USEC;
        if (g_get_monotonic_time() >= deadline)
            break;
        g_cond_wait_until(&decode_permits.released, &decode_permits.mutex, deadline);
    }
    decode_permits.holder_count++;
    decode_permits.last_grant_time = g_get_monotonic_time();
}

static void release_decode_permit(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&decode_permits.mutex);
    decode_permits.holder_count--;
    g_cond_signal(&decode_permits.released);
}

void captured_frame_clear(captured_frame *frame)
{
    g_clear_pointer(&frame->file, g_bytes_unref);
    g_clear_pointer(&frame->pixels, image_free);
    if (frame->holds_decode_permit)
        release_decode_permit();
    frame->holds_decode_permit = false;
}

camera_source *source_new(camera_config *config)
{
    camera_source *source = g_new0(camera_source, 1);
    source->config = camera_config_ref(config);
    return source;
}

void source_free(camera_source *source)
{
    video_close(source->stream);
    camera_config_unref(source->config);
    g_free(source);
}

bool source_matches_config(const camera_source *source, const camera_config *config)
{
    const camera_config *own = source->config;
    return g_strcmp0(own->url, config->url) == 0 &&
           g_strcmp0(own->username, config->username) == 0 &&
           g_strcmp0(own->password, config->password) == 0 &&
           g_strcmp0(own->tls_fingerprint, config->tls_fingerprint) == 0 &&
           own->interval_seconds == config->interval_seconds;
}

static bool capture_from_http(const camera_config *config, captured_frame *frame, GError **error)
{
    struct certificate_check certificate = {.pinned_fingerprint = config->tls_fingerprint};
    int status;
    frame->time = time_now();
    frame->file = fetch((struct fetch){.url = config->url,
                                       .username = config->username,
                                       .password = config->password,
                                       .negotiate_auth = true,
                                       .certificate = &certificate,
                                       .accepts_mjpeg = true,
                                       .max_megabytes = settings.max_image_mb,
                                       .limit_name = "--max-image-mb",
                                       .timeout_seconds = HTTP_TIMEOUT_SECONDS},
                        &status, error);
    if (frame->file && status != 200)
        return fail(error, ERROR_UPSTREAM, "the camera answered with status %d%s", status,
                    status == 401 ? "; check its username and password" : "");
    return frame->file != NULL;
}

/* FFmpeg takes a login only from the URL, and copies the rest of the URL into its requests. */
static char *build_stream_url(const camera_config *config)
{
    /* The config's parser has checked the URL. */
    g_autoptr(GUri) uri =
        g_uri_parse(config->url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL);
    g_autofree char *user_info = g_strdup(g_uri_get_userinfo(uri));
    if (config->username) {
        g_autofree char *login = g_strconcat(config->username, ":", config->password, NULL);
        g_free(user_info);
        user_info = g_uri_escape_string(login, ":", FALSE);
    }
    g_autofree char *url =
        g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), user_info, g_uri_get_host(uri),
                   g_uri_get_port(uri), g_uri_get_path(uri), g_uri_get_query(uri), NULL);
    /* This escapes spaces and control characters. */
    return g_uri_escape_string(
        url,
        G_URI_RESERVED_CHARS_GENERIC_DELIMITERS G_URI_RESERVED_CHARS_SUBCOMPONENT_DELIMITERS "%",
        FALSE);
}

static bool connect_stream(camera_source *source, captured_frame *frame, GError **error)
{
    g_autofree char *url = build_stream_url(source->config);
    struct video_stream_options options = {.url = url,
                                           .tls_fingerprint = source->config->tls_fingerprint,
                                           .allowed_networks = settings.allowed_networks};
    source->stream = video_open_stream(options, error);
    if (!source->stream || !video_wait_for_keyframe(source->stream, error))
        return false;
    acquire_decode_permit();
    frame->holds_decode_permit = true;
    return true;
}

static bool capture_from_stream(camera_source *source, captured_frame *frame, GError **error)
{
    struct video_frame decoded;
    bool has_frame = (source->stream || connect_stream(source, frame, error)) &&
                     video_read_frame(source->stream, &decoded, error);
    if (!has_frame || source->config->interval_seconds >= MIN_RECONNECT_INTERVAL_SECONDS)
        g_clear_pointer(&source->stream, video_close);
    if (!has_frame)
        return false;
    frame->pixels = decoded.pixels;
    /* B-frames arrive out of display order, and a burst of frames can share a millisecond. */
    frame->time = MAX((gint64)(decoded.seconds * 1000), source->last_frame_time + 1);
    source->last_frame_time = frame->time;
    return true;
}

bool source_capture_frame(camera_source *source, captured_frame *frame, GError **error)
{
    if (g_str_has_prefix(g_uri_peek_scheme(source->config->url), "rtsp"))
        return capture_from_stream(source, frame, error);
    return capture_from_http(source->config, frame, error);
}

GBytes *source_capture_preview(camera_config *config, GError **error)
{
    if (!config->url)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "there is no 'url' to test");
    g_autoptr(camera_source) source = source_new(config);
    g_auto(captured_frame) frame = {0};
    if (source_capture_frame(source, &frame, error) && frame.file)
        frame.pixels = image_decode(frame.file, (struct resolution){0}, error);
    if (frame.pixels)
        return image_encode_jpeg(frame.pixels, error);
    /* These describe what the camera sent, and not the client's request. */
    enum error_code code = error_get_code(*error);
    if (code == ERROR_UNSUPPORTED || code == ERROR_UNPROCESSABLE || code == ERROR_TOO_LARGE ||
        (code == ERROR_INVALID_ARGUMENT && frame.file))
        error_wrap(error, ERROR_UPSTREAM, "the camera's frame is unusable");
    return NULL;
}
