#include "base/times.h"

gint64 time_now(void)
{
    return g_get_real_time() / 1000;
}

bool time_parse(const char *text, gint64 *time, GError **error)
{
    /* In a query, the plus of an offset arrives as a space. */
    g_autofree char *normalized = g_strdup(text);
    g_strdelimit(normalized + MIN(strlen(normalized), sizeof "2000-01-01T"), " ", '+');
    g_autoptr(GDateTime) date_time = g_date_time_new_from_iso8601(normalized, NULL);
    g_autoptr(GDateTime) in_utc = date_time ? g_date_time_to_utc(date_time) : NULL;
    if (!in_utc)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "a time needs its zone, as in 2027-08-14T15:04:05Z, and '%.40s' is not one",
                    text);
    *time = g_date_time_to_unix_usec(in_utc) / 1000;
    return true;
}

json_t *json_time(gint64 time)
{
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    g_autoptr(GDateTime) date_time = g_date_time_add(epoch, time * 1000);
    g_autofree char *text = g_date_time_format_iso8601(date_time);
    return json_string(text);
}

gint64 json_get_time(const json_t *object, const char *key)
{
    gint64 time = 0;
    if (json_get_string(object, key))
        time_parse(json_get_string(object, key), &time, NULL);
    return time;
}
