#include "base/cgroup.h"

#include "unit.h"

#include <ftw.h>
#include <stdio.h>

static int remove_path(const char *path, G_GNUC_UNUSED const struct stat *info,
                       G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *position)
{
    return remove(path);
}

/* Reads the limits from a temporary tree. `files` has pairs of path and content, and a NULL. */
static struct cgroup_limits read_limits(const char *const *files)
{
    g_autofree char *root = g_dir_make_tmp("cgroup-XXXXXX", NULL);
    for (; *files; files += 2) {
        g_autofree char *path = g_build_filename(root, files[0], NULL);
        g_autofree char *directory = g_path_get_dirname(path);
        g_mkdir_with_parents(directory, 0700);
        assert_true(g_file_set_contents(path, files[1], -1, NULL));
    }
    struct cgroup_limits limits = cgroup_read_limits(root);
    nftw(root, remove_path, 8, FTW_DEPTH);
    return limits;
}

TEST(v2_takes_the_tightest_limit_among_ancestors)
{
    struct cgroup_limits limits = read_limits(
        (const char *[]){"proc/self/cgroup", "0::/slice/service\n",             //
                         "sys/fs/cgroup/slice/cpu.max", "150000 100000\n",      //
                         "sys/fs/cgroup/slice/memory.max", "max\n",             //
                         "sys/fs/cgroup/slice/service/cpu.max", "max 100000\n", //
                         "sys/fs/cgroup/slice/service/memory.max", "800000000\n", NULL});
    assert_true(limits.cores == 1.5);
    assert_true(limits.memory_bytes == 8e8);
}

TEST(v1_reads_a_container_group_at_the_mount_point)
{
    struct cgroup_limits limits = read_limits(
        (const char *[]){"proc/self/cgroup", "5:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n", //
                         "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n",             //
                         "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n",           //
                         "sys/fs/cgroup/memory/memory.limit_in_bytes", "500000000\n", NULL});
    assert_true(limits.cores == 0.5);
    assert_true(limits.memory_bytes == 5e8);
}

TEST(an_unlimited_group_has_infinite_limits)
{
    struct cgroup_limits limits =
        read_limits((const char *[]){"proc/self/cgroup", "3:cpu:/\n0::/\n",        //
                                     "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n", //
                                     "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n", NULL});
    assert_true(isinf(limits.cores) && isinf(limits.memory_bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(v2_takes_the_tightest_limit_among_ancestors),
        cmocka_unit_test(v1_reads_a_container_group_at_the_mount_point),
        cmocka_unit_test(an_unlimited_group_has_infinite_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
