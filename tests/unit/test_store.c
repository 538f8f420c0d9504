#include "store/store.h"

#include "unit.h"

#include <glib/gstdio.h>

/* Each test has a new store in a temporary directory. */
struct fixture {
    char *directory;
    struct store *store;
};

static const struct worker_info WORKER = {.name = "worker"};

static struct store *open_store(const char *directory, GError **error)
{
    return store_open((struct store_config){.directory.path = directory}, error);
}

static int create_fixture(void **state)
{
    struct fixture *fixture = *state = g_new(struct fixture, 1);
    fixture->directory = g_dir_make_tmp("firetower-XXXXXX", NULL);
    fixture->store = open_store(fixture->directory, NULL);
    return fixture->store ? 0 : -1;
}

static int destroy_fixture(void **state)
{
    g_autofree struct fixture *fixture = *state;
    g_autofree char *directory = fixture->directory;
    store_close(fixture->store);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_unlink(path);
    }
    return g_rmdir(directory);
}

static struct store *get_store(void **state)
{
    return ((struct fixture *)*state)->store;
}

static void assert_error(GError **error, enum error_code expected)
{
    assert_non_null(*error);
    assert_int_equal(error_get_code(*error), expected);
    g_clear_error(error);
}

static void add_model(struct store *store, const char *name, const char *content)
{
    g_autoptr(GBytes) file = g_bytes_new(content, strlen(content));
    json_auto_t *card = json_pack("{s:s}", "architecture", "afn");
    json_auto_t *added = store_add_model(store, name, file, card, NULL);
    assert_non_null(added);
}

static void assert_resolves_to(struct store *store, const char *ref, const char *expected)
{
    g_auto(model_address) address = {0};
    assert_true(store_find_model(store, ref, NULL, &address, NULL));
    assert_string_equal(address.ref, expected);
}

static gint64 add_job(struct store *store, struct idempotency idempotency, GError **error)
{
    json_auto_t *job_settings = json_pack("{s:s}", "kind", "train");
    g_autoptr(job_record) job = store_add_job(store, job_settings, idempotency, error);
    return job ? job->id : 0;
}

static gint64 claim_run(struct store *store, struct worker_info worker)
{
    json_auto_t *claim = store_claim_job(store, worker, NULL);
    return json_get_integer(claim, "id");
}

static void assert_job_state(struct store *store, gint64 id, enum job_state expected)
{
    g_autoptr(job_record) job = store_get_job(store, id, NULL);
    assert_non_null(job);
    assert_int_equal(job->state, expected);
}

TEST(a_directory_has_one_store_at_a_time)
{
    const struct fixture *fixture = *state;
    GError *error = NULL;
    assert_null(open_store(fixture->directory, &error));
    assert_error(&error, ERROR_CONFLICT);
}

TEST(a_bare_name_resolves_to_the_promoted_version)
{
    struct store *store = get_store(state);
    add_model(store, "site", "first");
    add_model(store, "site", "second");
    assert_resolves_to(store, "site", "site:1");
    GError *error = NULL;
    assert_null(store_promote_model(store, "site", 3, &error));
    assert_error(&error, ERROR_NOT_FOUND);
    assert_resolves_to(store, "site", "site:1"); /* the failed transaction was rolled back */
    json_decref(store_promote_model(store, "site", 2, NULL));
    assert_resolves_to(store, "site", "site:2");
}

TEST(a_shared_file_is_deleted_with_its_last_reference)
{
    struct store *store = get_store(state);
    add_model(store, "first", "weights");
    add_model(store, "second", "weights");
    g_auto(model_address) address = {0};
    assert_true(store_find_model(store, "first", NULL, &address, NULL));
    assert_true(store_delete_model(store, "first", NULL));
    g_autoptr(GBytes) file = store_read_file(store, address.hash, NULL);
    assert_non_null(file);
    assert_true(store_delete_model(store, "second", NULL));
    GError *error = NULL;
    assert_null(store_read_file(store, address.hash, &error));
    assert_error(&error, ERROR_NOT_FOUND);
}

TEST(an_idempotency_key_creates_one_job)
{
    struct store *store = get_store(state);
    gint64 id = add_job(store, (struct idempotency){"key", "hash"}, NULL);
    assert_int_not_equal(id, 0);
    assert_int_equal(add_job(store, (struct idempotency){"key", "hash"}, NULL), id);
    GError *error = NULL;
    add_job(store, (struct idempotency){"key", "another hash"}, &error);
    assert_error(&error, ERROR_UNPROCESSABLE);
}

TEST(reopening_requeues_a_running_job_and_rejects_its_stale_run)
{
    struct fixture *fixture = *state;
    gint64 job = add_job(fixture->store, (struct idempotency){0}, NULL);
    gint64 run = claim_run(fixture->store, WORKER);
    assert_job_state(fixture->store, job, JOB_RUNNING);
    store_close(fixture->store);
    fixture->store = open_store(fixture->directory, NULL);
    assert_job_state(fixture->store, job, JOB_QUEUED);
    GError *error = NULL;
    assert_false(store_end_run(fixture->store, run, RUN_FAILED, NULL, "too late", &error));
    assert_error(&error, ERROR_CONFLICT);
}

TEST(the_third_crash_fails_a_job)
{
    struct store *store = get_store(state);
    gint64 job = add_job(store, (struct idempotency){0}, NULL);
    for (int crash = 0; crash < 3; crash++) {
        assert_job_state(store, job, JOB_QUEUED);
        gint64 run = claim_run(store, WORKER);
        assert_true(store_end_run(store, run, RUN_CRASHED, NULL, "killed", NULL));
    }
    assert_job_state(store, job, JOB_FAILED);
}

#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, create_fixture, destroy_fixture)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_directory_has_one_store_at_a_time),
        STORE_TEST(a_bare_name_resolves_to_the_promoted_version),
        STORE_TEST(a_shared_file_is_deleted_with_its_last_reference),
        STORE_TEST(an_idempotency_key_creates_one_job),
        STORE_TEST(reopening_requeues_a_running_job_and_rejects_its_stale_run),
        STORE_TEST(the_third_crash_fails_a_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
