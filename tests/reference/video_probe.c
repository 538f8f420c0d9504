/*
 * Usage: video_probe STRIDE_SECONDS FILE...
 * Prints a JSON line for each file: its frames' times, sizes, checksums and top left pixels, its
 * count of damaged frames, and its error.
 */
#include "base/settings.h"
#include "vision/video.h"

#include <jansson.h>
#include <stdio.h>

static json_t *describe_frame(const struct video_frame *frame)
{
    const image *decoded = frame->pixels;
    g_autofree char *checksum = g_compute_checksum_for_data(
        G_CHECKSUM_MD5, decoded->pixels, (gsize)3 * decoded->width * decoded->height);
    return json_pack("{s:f, s:[ii], s:s, s:[iii]}", "seconds", frame->seconds, "size",
                     decoded->width, decoded->height, "checksum", checksum, "top_left",
                     decoded->pixels[0], decoded->pixels[1], decoded->pixels[2]);
}

static json_t *describe_video(const char *path, double stride_seconds)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(video_reader) reader = video_open_file(path, stride_seconds, &error);
    json_t *frames = json_array();
    struct video_frame frame;
    while (reader && video_read_frame(reader, &frame, &error) && frame.pixels) {
        json_array_append_new(frames, describe_frame(&frame));
        image_free(frame.pixels);
    }
    return json_pack("{s:o, s:I, s:s?}", "frames", frames, "damaged_count",
                     (json_int_t)(reader ? video_get_damaged_count(reader) : 0), "error",
                     error ? error->message : NULL);
}

int main(int argument_count, char **arguments)
{
    settings.max_megapixels = 3;
    for (int i = 2; i < argument_count; i++) {
        json_auto_t *result = describe_video(arguments[i], g_ascii_strtod(arguments[1], NULL));
        json_dumpf(result, stdout, JSON_COMPACT);
        putchar('\n');
    }
    return EXIT_SUCCESS;
}
