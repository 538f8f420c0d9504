#include "base/log.h"

#include "base/times.h"

#include <stdio.h>
#include <unistd.h>

static bool uses_text_format;

void log_set_format(const char *format)
{
    uses_text_format =
        g_str_equal(format, "auto") ? isatty(STDERR_FILENO) : g_str_equal(format, "text");
}

void log_entry(const char *level, json_t *fields, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    json_auto_t *extra = fields;
    json_auto_t *entry = json_pack("{s:o, s:s, s:o}", "time", json_time(time_now()), "level", level,
                                   "message", json_text(message));
    if (uses_text_format) {
        g_autofree char *escaped = g_strescape(message, "\""),
                        *fields_text = json_dumps(extra, JSON_ENSURE_ASCII);
        fprintf(stderr, "%s %s %s %s\n", json_get_string(entry, "time"), level, escaped,
                fields_text ? fields_text : "");
        return;
    }
    json_object_update(entry, extra);
    g_autofree char *line =
        json_dumps(entry, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10));
    fprintf(stderr, "%s\n", line);
}
