#include "base/cgroup.h"

#include <math.h>

/* The `index`th word of a file. "max", -1 and a missing file all mean no limit, so INFINITY. */
static double read_number(const char *directory, const char *name, guint index)
{
    g_autofree char *path = g_build_filename(directory, name, NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return INFINITY;
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    double value = index < g_strv_length(words) ? g_ascii_strtod(words[index], NULL) : 0;
    return value > 0 ? value : INFINITY;
}

/* Without a quota and a period their ratio is NaN, which fmin() ignores. */
static void apply_group(struct cgroup_limits *limits, const char *directory)
{
    double v2_cores = read_number(directory, "cpu.max", 0) / read_number(directory, "cpu.max", 1);
    double v1_cores = read_number(directory, "cpu.cfs_quota_us", 0) /
                      read_number(directory, "cpu.cfs_period_us", 0);
    limits->cores = fmin(limits->cores, fmin(v1_cores, v2_cores));
    double v2_bytes = read_number(directory, "memory.max", 0);
    double v1_bytes = read_number(directory, "memory.limit_in_bytes", 0);
    limits->memory_bytes = fmin(limits->memory_bytes, fmin(v1_bytes, v2_bytes));
}

/* A container may mount its own group at the mount point, so that the deeper paths are missing. */
static void apply_hierarchy(struct cgroup_limits *limits, const char *mount_point,
                            const char *group)
{
    g_autofree char *path = g_strdup(group);
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        *end = '\0';
        g_autofree char *directory = g_build_filename(mount_point, path, NULL);
        apply_group(limits, directory);
    }
}

struct cgroup_limits cgroup_read_limits(const char *root)
{
    struct cgroup_limits limits = {INFINITY, INFINITY};
    g_autofree char *path = g_build_filename(root, "proc/self/cgroup", NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return limits;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        /* ID:CONTROLLERS:GROUP. Under v2 CONTROLLERS is empty; under v1 it names the mount. */
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        g_autofree char *mount_point = g_build_filename(root, "sys/fs/cgroup", fields[1], NULL);
        apply_hierarchy(&limits, mount_point, fields[2]);
    }
    return limits;
}
