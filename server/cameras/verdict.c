#include "cameras/verdict.h"

#include "cameras/alert.h"
#include "dataset/sample.h"
#include "dataset/statistics.h"
#include "store/alerts.h"

/* Borrows its members. */
struct judgment {
    struct store *store;
    gint64 alert_id;
    const json_t *alert;
    const char *verdict, *split; /* either may be NULL */
    const json_t *overlapping;   /* see store_list_overlapping_alerts() */
    GArray *filings;             /* of struct filing */
};

static bool is_false_alarm(const char *verdict)
{
    return g_strcmp0(verdict, "false_alarm") == 0;
}

static bool spans_frame(const json_t *alert_json, const json_t *evidence)
{
    struct alert alert = alert_parse(alert_json);
    gint64 time = observation_parse(evidence).time;
    return time >= alert.first_seen && time <= alert.last_seen;
}

/* Such a frame has no complete labels. */
static bool may_show_other_smoke(const struct judgment *judgment, const json_t *evidence)
{
    for (size_t i = 0; i < json_array_size(judgment->overlapping); i++) {
        const json_t *other = json_array_get(judgment->overlapping, i);
        if (json_get_integer(other, "id") != judgment->alert_id &&
            !is_false_alarm(json_get_string(other, "verdict")) && spans_frame(other, evidence))
            return true;
    }
    return false;
}

/*
 * A false alarm is a frame with nothing in it; real smoke has the model's box. An image that a
 * dataset already has stays in that split, so that none is both trained and validated on.
 */
static json_t *create_sample_record(const struct judgment *judgment, const json_t *evidence)
{
    struct observation observation = observation_parse(evidence);
    json_t *boxes = json_array();
    if (!is_false_alarm(judgment->verdict))
        json_array_append_new(boxes, json_pack("{s:s, s:o}", "label", observation.label, "box",
                                               box_to_json(observation.box)));
    g_autofree char *existing_split =
        store_find_image_split(judgment->store, json_get_string(evidence, "image"));
    json_t *name = json_sprintf("%s/%s", json_get_string(judgment->alert, "camera"),
                                json_get_string(evidence, "time"));
    return json_pack("{s:o, s:s?, s:n, s:i, s:i, s:n, s:o, s:n}", "name", name, "split",
                     existing_split ? existing_split : judgment->split, "image", "width",
                     observation.width, "height", observation.height, "label", "boxes", boxes,
                     "mask");
}

static bool add_to_stats(json_t *stats, const json_t *record, GError **error)
{
    if (!json_array_size(json_object_get(stats, "located_classes")))
        return fail(error, ERROR_INVALID_ARGUMENT,
                    "that dataset has no boxes; name one that has, or a new one");
    return dataset_stats_add(stats, record, error);
}

/* It has all of the model's classes, so that an empty frame counts against each of them. */
static json_t *create_dataset_stats(struct store *store, const json_t *alert)
{
    json_auto_t *card = store_get_model(store, json_get_string(alert, "model"), NULL);
    json_auto_t *label = json_pack("[O]", json_object_get(alert, "label"));
    g_auto(GStrv) classes = json_to_strv(card ? json_object_get(card, "classes") : label);
    json_t *stats = dataset_stats_new("alerts", classes, (int)g_strv_length(classes));
    json_object_update_new(stats, json_pack("{s:i, s:[]}", "warning_count", 0, "warnings"));
    return stats;
}

static void clear_sample(void *pointer)
{
    struct new_sample *sample_input = pointer;
    json_decref(sample_input->record);
    g_bytes_unref(sample_input->image);
}

static void clear_filing(void *pointer)
{
    struct filing *filing = pointer;
    g_free(filing->dataset);
    json_decref(filing->initial_stats);
    json_decref(filing->evidence);
    g_array_unref(filing->samples);
}

/* The result is valid until the next call. */
static struct filing *add_filing(struct judgment *judgment, gint64 alert_id, const char *dataset)
{
    struct filing filing = {.alert_id = alert_id,
                            .dataset = g_strdup(dataset),
                            .samples = g_array_new(FALSE, FALSE, sizeof(struct new_sample)),
                            .evidence = json_array()};
    g_array_set_clear_func(filing.samples, clear_sample);
    g_array_append_val(judgment->filings, filing);
    return &g_array_index(judgment->filings, struct filing, judgment->filings->len - 1);
}

/* Labels the frame by the verdict, or takes it out of the dataset. A deleted file is in none. */
static bool file_frame(const struct judgment *judgment, struct filing *filing, json_t *evidence,
                       bool is_labelled, GError **error)
{
    g_autoptr(GError) read_error = NULL;
    GBytes *file =
        store_read_file(judgment->store, json_get_string(evidence, "image"), &read_error);
    if (!file)
        return error_get_code(read_error) == ERROR_NOT_FOUND ||
               fail(error, error_get_code(read_error), "%s", read_error->message);
    struct new_sample sample_input = {is_labelled ? create_sample_record(judgment, evidence) : NULL,
                                      file, NULL, add_to_stats};
    g_array_append_val(filing->samples, sample_input);
    if (is_labelled)
        json_array_append(filing->evidence, evidence);
    return true;
}

static bool file_frames(struct judgment *judgment, const char *dataset, const json_t *frames,
                        bool is_correction, GError **error)
{
    struct filing *filing = add_filing(judgment, judgment->alert_id, dataset);
    filing->initial_stats = create_dataset_stats(judgment->store, judgment->alert);
    for (size_t i = 0; i < json_array_size(frames); i++) {
        json_t *evidence = json_array_get(frames, i);
        bool is_labelled = judgment->verdict && !may_show_other_smoke(judgment, evidence);
        if ((is_labelled || is_correction) &&
            !file_frame(judgment, filing, evidence, is_labelled, error))
            return false;
    }
    return is_correction || filing->samples->len ||
           fail(error, ERROR_CONFLICT,
                "the alert has no frames left, or another alert shares them all and is not judged "
                "a false alarm; send the verdict without a 'dataset'");
}

/* The other alert's frames were filed on the assumption that this one was a false alarm. */
static bool remove_shared_frames(struct judgment *judgment, const json_t *other, GError **error)
{
    const char *dataset = json_get_string(other, "filed_in");
    if (!dataset || is_false_alarm(judgment->verdict))
        return true;
    struct filing *filing = add_filing(judgment, json_get_integer(other, "id"), dataset);
    const json_t *frames = json_object_get(other, "filed_evidence");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        json_t *evidence = json_array_get(frames, i);
        if (!spans_frame(judgment->alert, evidence))
            json_array_append(filing->evidence, evidence);
        else if (!file_frame(judgment, filing, evidence, false, error))
            return false;
    }
    return true;
}

/* `own` is the alert's entry among the overlapping ones. */
static bool file_own_frames(struct judgment *judgment, const json_t *own, const char *requested,
                            GError **error)
{
    const char *filed_in = json_get_string(own, "filed_in");
    if (filed_in && requested && !g_str_equal(filed_in, requested))
        return fail(error, ERROR_CONFLICT,
                    "its frames are already in the dataset '%s'; withdraw the verdict first",
                    filed_in);
    if (filed_in && g_strcmp0(judgment->verdict, json_get_string(own, "verdict")) != 0)
        return file_frames(judgment, filed_in, json_object_get(own, "filed_evidence"), true, error);
    /* Repeating a request changes nothing, unless the version that it made was deleted. */
    if (!requested || json_get_integer(own, "has_filed_version"))
        return true;
    return file_frames(judgment, requested, json_object_get(judgment->alert, "evidence"), false,
                       error);
}

json_t *judge_alert(struct store *store, gint64 id, const json_t *request, GError **error)
{
    json_auto_t *alert = store_get_alert(store, id, error);
    json_auto_t *overlapping = alert ? store_list_overlapping_alerts(store, id, error) : NULL;
    if (!overlapping)
        return NULL;
    g_autoptr(GArray) filings = g_array_new(FALSE, FALSE, sizeof(struct filing));
    g_array_set_clear_func(filings, clear_filing);
    struct judgment judgment = {.store = store,
                                .alert_id = id,
                                .alert = alert,
                                .verdict = json_get_string(request, "verdict"),
                                .split = json_get_string(request, "split"),
                                .overlapping = overlapping,
                                .filings = filings};
    const json_t *own = NULL;
    for (size_t i = 0; i < json_array_size(overlapping); i++) {
        const json_t *other = json_array_get(overlapping, i);
        if (json_get_integer(other, "id") == id)
            own = other;
        else if (!remove_shared_frames(&judgment, other, error))
            return NULL;
    }
    if (!file_own_frames(&judgment, own, json_get_string(request, "dataset"), error))
        return NULL;
    return store_judge_alert(store, id, (struct verdict_update){judgment.verdict, filings}, error);
}
