#include "base/metrics.h"

static const double bucket_bounds[] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                       0.1,   0.25,   0.5,   1,    2.5,   10};
enum { BUCKET_COUNT = G_N_ELEMENTS(bucket_bounds) };

struct series {
    guint64 bucket_counts[BUCKET_COUNT], count;
    double sum;
};

static GMutex mutex;
static struct {
    const char *name, *help;
    GHashTable *by_labels;
} histograms[HISTOGRAM_COUNT] = {
    {"request_seconds", "From a request's headers to its reply", NULL},
    {"stage_seconds", "The time that predictions spend in each stage", NULL},
};

void metrics_observe(enum histogram histogram_id, double seconds, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *labels = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    if (!histograms[histogram_id].by_labels)
        histograms[histogram_id].by_labels = g_hash_table_new(g_str_hash, g_str_equal);
    struct series *series = g_hash_table_lookup(histograms[histogram_id].by_labels, labels);
    if (!series) {
        series = g_new0(struct series, 1);
        g_hash_table_insert(histograms[histogram_id].by_labels, g_steal_pointer(&labels), series);
    }
    for (int i = 0; i < BUCKET_COUNT; i++)
        series->bucket_counts[i] += seconds <= bucket_bounds[i];
    series->count++;
    series->sum += MAX(seconds, 0);
}

static void write_metadata(GString *text, const char *name, const char *help, const char *type)
{
    g_string_append_printf(text, "# HELP firetower_%s %s.\n# TYPE firetower_%s %s\n", name, help,
                           name, type);
}

static void write_series(GString *text, const char *name, const char *labels,
                         const struct series *series)
{
    for (int i = 0; i < BUCKET_COUNT; i++)
        g_string_append_printf(text, "firetower_%s_bucket{%s,le=\"%g\"} %" G_GUINT64_FORMAT "\n",
                               name, labels, bucket_bounds[i], series->bucket_counts[i]);
    g_string_append_printf(text, "firetower_%s_bucket{%s,le=\"+Inf\"} %" G_GUINT64_FORMAT "\n",
                           name, labels, series->count);
    g_string_append_printf(text, "firetower_%s_count{%s} %" G_GUINT64_FORMAT "\n", name, labels,
                           series->count);
    g_string_append_printf(text, "firetower_%s_sum{%s} %.6f\n", name, labels, series->sum);
}

void metrics_write_histograms(GString *text)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    for (int i = 0; i < HISTOGRAM_COUNT; i++) {
        write_metadata(text, histograms[i].name, histograms[i].help, "histogram");
        if (!histograms[i].by_labels)
            continue;
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, histograms[i].by_labels);
        for (void *labels, *series; g_hash_table_iter_next(&iterator, &labels, &series);)
            write_series(text, histograms[i].name, labels, series);
    }
}

void metrics_write_gauge(GString *text, const char *name, const char *help, const char *label,
                         json_t *values)
{
    write_metadata(text, name, help, "gauge");
    if (!label)
        g_string_append_printf(text, "firetower_%s %.15g\n", name, json_number_value(values));
    const char *key;
    json_t *value;
    json_object_foreach (values, key, value)
        g_string_append_printf(text, "firetower_%s{%s=\"%s\"} %.15g\n", name, label, key,
                               json_number_value(value));
}
