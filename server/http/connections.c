#include "http/connections.h"

#include <glib.h>
#include <sys/resource.h>

/* Those that are closing need slots beyond the limit; the rest of the program needs files too. */
enum { SPARE_CONNECTIONS = 32, FILES_PER_CONNECTION = 2, MAX_FILES = 1 << 20 };

static GMutex lock;
static GQueue
    closable; /* the longest idle first; each link's data is its connection while it is here */
static int open_count, limit;

unsigned connections_init(int max_connections)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MIN(files.rlim_max, MAX_FILES);
    setrlimit(RLIMIT_NOFILE, &files);
    limit = MIN(max_connections, (int)files.rlim_cur / FILES_PER_CONNECTION);
    return (unsigned)limit + SPARE_CONNECTIONS;
}

int connection_socket(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

/* With a NULL `connection`, only removes the link. */
static void move_to_tail(GList *link, struct MHD_Connection *connection)
{
    if (link->data)
        g_queue_unlink(&closable, link);
    link->data = connection;
    if (connection)
        g_queue_push_tail_link(&closable, link);
}

void connections_notify(G_GNUC_UNUSED void *unused, struct MHD_Connection *connection,
                        void **context, enum MHD_ConnectionNotificationCode event)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        move_to_tail(*context, NULL);
        g_free(*context);
        open_count--;
        return;
    }
    if (++open_count > limit && closable.head) {
        shutdown(connection_socket(closable.head->data), SHUT_RDWR);
        move_to_tail(closable.head, NULL);
    }
    *context = g_new0(GList, 1);
    move_to_tail(*context, connection);
}

static GList *get_link(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void connection_mark_active(struct MHD_Connection *connection)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    move_to_tail(get_link(connection), connection);
}

void connection_mark_busy(struct MHD_Connection *connection)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    move_to_tail(get_link(connection), NULL);
}
