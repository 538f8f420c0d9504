#include "vision/video_protocol.h"

#include <errno.h>
#include <sys/socket.h>

bool video_socket_send(int socket_fd, const void *data, gsize size)
{
    for (gsize offset = 0; offset < size;) {
        ssize_t count = send(socket_fd, (const char *)data + offset, size - offset, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        offset += (gsize)MAX(count, 0);
    }
    return true;
}

bool video_socket_receive(int socket_fd, void *data, gsize size)
{
    for (gsize offset = 0; offset < size;) {
        ssize_t count = recv(socket_fd, (char *)data + offset, size - offset, 0);
        if (count == 0)
            errno = EPIPE;
        if (count <= 0 && errno != EINTR)
            return false;
        offset += (gsize)MAX(count, 0);
    }
    return true;
}
