#include "worker/clear_frames.h"

#include "net/server_client.h"

/* It bounds a job's time and memory, however many cameras it names. */
enum { MAX_RUN_COUNT = 256 };

static const gint64 MILLISECONDS_PER_DAY = 24 * 3600 * 1000;

static bool fetch_camera_runs(GPtrArray *runs, const char *name, GError **error)
{
    json_auto_t *camera = server_client_request_json("GET", NULL, error, "/v1/cameras/%s", name);
    g_autoptr(camera_config) config =
        camera ? camera_config_parse(json_object_get(camera, "settings"), error) : NULL;
    if (!config)
        return false;
    json_auto_t *reply =
        server_client_request_json("GET", NULL, error, "/v1/cameras/%s/clear-frames", name);
    const json_t *list = json_object_get(reply, "runs");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *frames = json_object_get(json_array_get(list, i), "frames");
        frame_run *run = frame_run_new(config, json_get_string(json_array_get(list, i), "view"));
        for (size_t f = 0; f < json_array_size(frames); f++)
            frame_run_add_frame(run, json_get_integer(json_array_get(frames, f), "time_ms"),
                                json_get_string(json_array_get(frames, f), "image"));
        g_ptr_array_add(runs, run);
    }
    return reply != NULL;
}

static gint64 get_start_time(const frame_run *run)
{
    return g_array_index(run->frames, struct run_frame, 0).time;
}

static gint64 get_day(const frame_run *run)
{
    return get_start_time(run) / MILLISECONDS_PER_DAY;
}

static int compare_start_times(const void *left, const void *right)
{
    gint64 a = get_start_time(left), b = get_start_time(right);
    return (a > b) - (a < b);
}

static int count_days(const GPtrArray *sorted_runs)
{
    int count = 0;
    for (guint i = 0; i < sorted_runs->len; i++)
        count += i == 0 || get_day(sorted_runs->pdata[i]) != get_day(sorted_runs->pdata[i - 1]);
    return count;
}

/* The latest third of the runs, moved to the nearest boundary between days (UTC) if there is one.
 */
static guint find_first_held_out(const GPtrArray *sorted_runs)
{
    int target = (int)(sorted_runs->len - MAX(1, sorted_runs->len / 3)), best = 0;
    for (int i = 1; i < (int)sorted_runs->len; i++)
        if (get_day(sorted_runs->pdata[i]) != get_day(sorted_runs->pdata[i - 1]) &&
            (!best || ABS(i - target) < ABS(best - target)))
            best = i;
    return (guint)(best ? best : target);
}

bool fetch_site_runs(site_runs *runs, char *const *cameras, GError **error)
{
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)frame_run_free);
    *runs = (site_runs){all, g_ptr_array_new_with_free_func((GDestroyNotify)frame_run_free), 0};
    for (; *cameras; cameras++)
        if (!fetch_camera_runs(all, *cameras, error))
            return false;
    if (all->len < 2)
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "the cameras have %u runs of clear frames left, and adapting needs 2",
                    all->len);
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    while (all->len > MAX_RUN_COUNT)
        g_ptr_array_remove_index_fast(all, (guint)g_rand_int_range(random, 0, (gint32)all->len));

    g_ptr_array_sort_values(all, compare_start_times);
    bool spans_days = count_days(all) > 1;
    for (guint first = find_first_held_out(all); first < all->len;)
        g_ptr_array_add(runs->held_out, g_ptr_array_steal_index(all, first));
    runs->held_out_day_count = spans_days ? count_days(runs->held_out) : 0;
    return true;
}

void site_runs_clear(site_runs *runs)
{
    g_clear_pointer(&runs->training, g_ptr_array_unref);
    g_clear_pointer(&runs->held_out, g_ptr_array_unref);
}
