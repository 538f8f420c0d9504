/*
 * firetower-decoder: the only program that links FFmpeg. vision/video.c starts one for each open
 * video, so that a fault in a demuxer or a decoder ends only this process, and so that the server
 * does not load FFmpeg's libraries at all.
 */
#include "decoder/inputs.h"
#include "decoder/log_monitor.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <glib/gstdio.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>

static void prepare_process(void)
{
    g_closefrom(STDERR_FILENO + 1);
    sigset_t no_signals;
    sigemptyset(&no_signals);
    sigprocmask(SIG_SETMASK, &no_signals, NULL); /* the server blocks SIGTERM and SIGINT */
    signal(SIGPIPE, SIG_IGN);
    mallopt(M_MMAP_THRESHOLD, 1 << 20); /* freed frames go back to the system */
    /* When memory runs out, the kernel then kills this process rather than the server. */
    g_autofd int score_fd = open("/proc/self/oom_score_adj", O_WRONLY);
    if (score_fd >= 0)
        dprintf(score_fd, "1000");
}

int main(void)
{
    prepare_process();
    log_monitor_install();
    static struct open_request request;
    if (!channel_open(&request)) {
        fputs("firetower-decoder is started by firetower, and has no command line.\n", stderr);
        return EXIT_FAILURE;
    }
    g_autoptr(GError) error = NULL;
    bool has_succeeded =
        request.is_stream ? serve_stream(&request, &error) : serve_file(&request, &error);
    channel_send_result(error);
    return has_succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
