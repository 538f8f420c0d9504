#include "vision/video.h"

#include "base/settings.h"
#include "vision/codecs/codecs.h"
#include "vision/video_protocol.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* The child sends a heartbeat each second while it works. A file may be on slow storage. */
    STREAM_HEARTBEAT_TIMEOUT_SECONDS = 10,
    FILE_HEARTBEAT_TIMEOUT_SECONDS = 60,
    /* Time for the child to send RTSP's TEARDOWN, which frees the camera's session. */
    EXIT_TIMEOUT_MS = 1000,
};

struct video_reader {
    pid_t pid; /* 0 once the child is reaped */
    int socket_fd;
    bool is_stream;
    gint64 damaged_count;
};

static int get_heartbeat_timeout(const video_reader *reader)
{
    return reader->is_stream ? STREAM_HEARTBEAT_TIMEOUT_SECONDS : FILE_HEARTBEAT_TIMEOUT_SECONDS;
}

/* An allowlist: the child parses untrusted input, so it gets no tokens, and it must use no proxy.
 */
static GStrv build_environment(void)
{
    static const char *const names[] = {"LD_LIBRARY_PATH", "CURL_CA_BUNDLE", "SSL_CERT_FILE",
                                        "SSL_CERT_DIR"};
    GStrv environment = g_new0(char *, 1);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_getenv(names[i]))
            environment = g_environ_setenv(environment, names[i], g_getenv(names[i]), TRUE);
    return environment;
}

/* posix_spawn(), unlike fork(), does not copy the page tables of a process that holds models. */
static bool spawn_decoder(video_reader *reader, int child_socket_fd, GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *path = g_canonicalize_filename("../firetower-decoder", program);
    g_auto(GStrv) environment = build_environment();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, child_socket_fd, STDIN_FILENO);
    int status =
        posix_spawn(&reader->pid, path, &actions, NULL, (char *[]){path, NULL}, environment);
    posix_spawn_file_actions_destroy(&actions);
    if (status == 0)
        return true;
    reader->pid = 0;
    return fail(error, ERROR_INTERNAL, "cannot start the video decoder %s: %s", path,
                g_strerror(status));
}

/* `location` goes over the socket, since any local user can read a command line. */
static video_reader *open_reader(bool is_stream, const char *location, const char *tls_fingerprint,
                                 char **allowed_networks, double stride_seconds, GError **error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return fail_null(error, ERROR_INTERNAL, "cannot create the video decoder's socket: %s",
                         g_strerror(errno));
    g_autoptr(video_reader) reader = g_new(video_reader, 1);
    *reader = (video_reader){.socket_fd = sockets[0], .is_stream = is_stream};
    bool is_running = spawn_decoder(reader, sockets[1], error);
    close(sockets[1]);
    if (!is_running)
        return NULL;

    struct timeval timeout = {.tv_sec = get_heartbeat_timeout(reader)};
    setsockopt(reader->socket_fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(reader->socket_fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    char *no_networks[] = {NULL};
    g_autoptr(GVariant) message = g_variant_ref_sink(g_variant_new(
        VIDEO_OPEN_FORMAT, is_stream, location, tls_fingerprint ? tls_fingerprint : "",
        allowed_networks ? allowed_networks : no_networks, stride_seconds,
        settings.max_megapixels));
    guint32 size = (guint32)g_variant_get_size(message);
    /* If the child is already gone, the first read reports why. */
    video_socket_send(reader->socket_fd, &size, sizeof size);
    video_socket_send(reader->socket_fd, g_variant_get_data(message), size);
    return g_steal_pointer(&reader);
}

bool video_has_known_extension(const char *path)
{
    static const char *const extensions[] = {".mp4",  ".m4v",  ".mov",  ".mkv", ".webm", ".avi",
                                             ".ts",   ".mts",  ".m2ts", ".mpg", ".mpeg", ".flv",
                                             ".h264", ".h265", ".hevc", NULL};
    const char *dot = strrchr(path, '.');
    g_autofree char *extension = g_ascii_strdown(dot ? dot : "", -1);
    return g_strv_contains(extensions, extension);
}

video_reader *video_open_file(const char *path, double stride_seconds, GError **error)
{
    return open_reader(false, path, NULL, NULL, stride_seconds, error);
}

video_reader *video_open_stream(struct video_stream_options options, GError **error)
{
    return open_reader(true, options.url, options.tls_fingerprint, options.allowed_networks, 0,
                       error);
}

/* Returns the child's wait status. A child that is already exiting keeps its own. */
static int kill_decoder(video_reader *reader)
{
    int status = 0;
    kill(reader->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(reader->pid, &status, 0));
    reader->pid = 0;
    return status;
}

static bool receive_from_decoder(video_reader *reader, void *data, gsize size, GError **error)
{
    if (video_socket_receive(reader->socket_fd, data, size))
        return true;
    bool has_timed_out = errno == EAGAIN;
    int status = kill_decoder(reader);
    enum error_code code = reader->is_stream ? ERROR_UPSTREAM : ERROR_INTERNAL;
    if (has_timed_out)
        return fail(error, code, "the video decoder did not respond for %d s and was killed",
                    get_heartbeat_timeout(reader));
    if (WIFSIGNALED(status))
        return fail(error, code, "the video decoder was terminated by signal %d", WTERMSIG(status));
    return fail(error, code, "the video decoder exited with status %d", WEXITSTATUS(status));
}

static image *receive_pixels(video_reader *reader, const struct video_reply *reply, GError **error)
{
    if (!check_dimensions(reply->width, reply->height, error))
        return NULL;
    g_autoptr(image) pixels = image_new(reply->width, reply->height);
    if (!receive_from_decoder(reader, pixels->pixels, (gsize)3 * reply->width * reply->height,
                              error))
        return NULL;
    return apply_orientation(g_steal_pointer(&pixels), reply->orientation);
}

static bool send_request(video_reader *reader, guint8 request, struct video_reply *reply,
                         GError **error)
{
    /* This fails if the child has exited, whose last reply can still be read. */
    video_socket_send(reader->socket_fd, &request, sizeof request);
    do {
        if (!receive_from_decoder(reader, reply, sizeof *reply, error))
            return false;
    } while (reply->kind == VIDEO_REPLY_HEARTBEAT);
    reader->damaged_count = reply->damaged_count;
    if (reply->kind != VIDEO_REPLY_ERROR)
        return true;
    gsize length = strnlen(reply->error_message, sizeof reply->error_message);
    g_autofree char *message = g_utf8_make_valid(reply->error_message, (gssize)length);
    bool is_known_code =
        reply->error_code >= ERROR_INVALID_ARGUMENT && reply->error_code <= ERROR_UPSTREAM;
    return fail(error, is_known_code ? reply->error_code : ERROR_INTERNAL, "%s", message);
}

bool video_wait_for_keyframe(video_reader *reader, GError **error)
{
    return send_request(reader, VIDEO_REQUEST_KEYFRAME_NOTICE, &(struct video_reply){0}, error);
}

bool video_read_frame(video_reader *reader, struct video_frame *frame, GError **error)
{
    *frame = (struct video_frame){0};
    struct video_reply reply;
    if (!send_request(reader, VIDEO_REQUEST_FRAME, &reply, error))
        return false;
    if (reply.kind == VIDEO_REPLY_END && !reader->is_stream)
        return true;
    frame->seconds = reply.seconds;
    frame->file_fraction = reply.file_fraction;
    frame->pixels = receive_pixels(reader, &reply, error);
    return frame->pixels != NULL;
}

gint64 video_get_damaged_count(const video_reader *reader)
{
    return reader->damaged_count;
}

void video_close(video_reader *reader)
{
    if (!reader)
        return;
    if (reader->pid) {
        shutdown(reader->socket_fd, SHUT_WR);
        poll(&(struct pollfd){.fd = reader->socket_fd, .events = POLLRDHUP}, 1, EXIT_TIMEOUT_MS);
        kill_decoder(reader);
    }
    close(reader->socket_fd);
    g_free(reader);
}
