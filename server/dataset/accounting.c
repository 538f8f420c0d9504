#include "dataset/accounting.h"

#include "dataset/annotation.h"

enum { MAX_WARNINGS = 1000 };

/* An import fails if at least this many images, and more than this fraction, are doubtful. */
enum { MIN_DOUBTFUL_IMAGES = 3 };
static const double MAX_DOUBTFUL_FRACTION = 0.25;

struct rejection {
    struct file *file;
    int line;
    char *reason;
};

void add_warning(import_state *state, const char *path, int line, const char *format, ...)
{
    if (state->warning_count++ >= MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(state->warnings, json_pack("{s:s, s:o, s:o}", "file", path, "line",
                                                     line ? json_integer(line) : json_null(),
                                                     "message", json_text(message)));
}

void report_file(import_state *state, struct file *file, int line, const char *message)
{
    add_warning(state, file->path, line, "%s", message);
    file->disposition = DISPOSITION_REPORTED;
}

static char *format_problem(const struct file *file, int line, const char *reason)
{
    return line ? g_strdup_printf("%s, line %d: %s", file->path, line, reason)
                : g_strdup_printf("%s: %s", file->path, reason);
}

void mark_doubtful(import_state *state, struct pending_sample *pending, const struct file *file,
                   int line, const char *reason)
{
    pending->is_doubtful = true;
    if (!state->first_doubt)
        state->first_doubt = format_problem(file, line, reason);
}

void exclude_sample(struct pending_sample *pending, struct file *file, int line, const char *reason)
{
    if (pending->rejection)
        return;
    pending->rejection = g_new(struct rejection, 1);
    *pending->rejection = (struct rejection){file, line, g_strdup(reason)};
}

void rejection_free(struct rejection *rejection)
{
    g_free(rejection->reason);
    g_free(rejection);
}

void reject_sample(import_state *state, struct pending_sample *pending, struct file *file, int line,
                   const char *reason)
{
    if (pending->rejection)
        return;
    mark_doubtful(state, pending, file, line, reason);
    exclude_sample(pending, file, line, reason);
}

bool check_doubt_limit(const import_state *state, GError **error)
{
    guint doubtful_count = 0;
    for (guint i = 0; i < state->samples->len; i++)
        doubtful_count += get_pending_sample(state, i)->is_doubtful;
    if (doubtful_count < MIN_DOUBTFUL_IMAGES ||
        doubtful_count <= MAX_DOUBTFUL_FRACTION * state->samples->len)
        return true;
    return fail(error, ERROR_INVALID_ARGUMENT,
                "the labels of %u of the %u images could not be read, so nothing was stored. For "
                "example, %s",
                doubtful_count, state->samples->len, state->first_doubt);
}

bool check_anything_usable(const import_state *state, GError **error)
{
    const struct rejection *example = NULL;
    for (guint i = 0; i < state->samples->len; i++) {
        const struct pending_sample *pending = get_pending_sample(state, i);
        const sample *s = &pending->sample;
        bool has_label = s->label != NO_LABEL || s->mask || (s->boxes && s->boxes->len);
        if (!pending->rejection && (has_label || (!state->classes && !state->first_doubt)))
            return true;
        example = example ? example : pending->rejection;
    }
    if (!state->first_doubt && !example)
        return true;
    g_autofree char *problem = state->first_doubt
                                   ? g_strdup(state->first_doubt)
                                   : format_problem(example->file, example->line, example->reason);
    return fail(error, ERROR_INVALID_ARGUMENT,
                "nothing in the archive could be used. For example, %s", problem);
}

static void mark_reported(struct file *file)
{
    if (file->disposition == DISPOSITION_PENDING)
        file->disposition = DISPOSITION_REPORTED;
}

/* One warning names the image, the file at fault and the image's other label files. */
static void report_excluded_sample(import_state *state, const struct pending_sample *pending)
{
    const struct rejection *rejection = pending->rejection;
    g_autoptr(GString) message = g_string_new(NULL);
    if (rejection->file != pending->image)
        g_string_append_printf(message, "%s is ", pending->image->path);
    g_string_append_printf(message, "left out: %s", rejection->reason);
    const struct file *previous = rejection->file;
    for (GSList *node = pending->annotations; node; node = node->next) {
        struct file *file = ((struct annotation *)node->data)->file;
        if (file != rejection->file && file != previous)
            g_string_append_printf(message, "; its labels in %s are not used", file->path);
        mark_reported(file);
        previous = file;
    }
    add_warning(state, rejection->file->path, rejection->line, "%s", message->str);
    mark_reported(pending->image);
}

static void count_entries(import_state *state, const struct annotation *annotation)
{
    gint64 *counts = state->entry_counts;
    counts[DISPOSITION_SKIPPED] += annotation->skipped_count;
    counts[DISPOSITION_REPORTED] += annotation->reported_count;
    counts[annotation->is_used ? DISPOSITION_USED : DISPOSITION_REPORTED] +=
        annotation->entry_count - annotation->skipped_count - annotation->reported_count;
}

void close_accounts(import_state *state)
{
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        if (pending->rejection)
            continue;
        pending->image->disposition = DISPOSITION_USED;
        for (GSList *node = pending->annotations; node; node = node->next) {
            struct annotation *annotation = node->data;
            if (annotation->format == FORMAT_MASKS &&
                annotation->file->disposition == DISPOSITION_REPORTED)
                continue;
            annotation->is_used = true;
            annotation->file->disposition = DISPOSITION_USED;
        }
    }
    for (guint i = 0; i < state->samples->len; i++)
        if (get_pending_sample(state, i)->rejection)
            report_excluded_sample(state, get_pending_sample(state, i));
    for (guint i = 0; i < state->annotations->len; i++)
        count_entries(state, state->annotations->pdata[i]);
    for (guint i = 0; i < state->files->len; i++)
        if (get_file(state, i)->disposition == DISPOSITION_PENDING)
            report_file(state, get_file(state, i), 0, "not used: it labels no image");
}

static json_t *counts_to_json(gint64 total, const gint64 counts[DISPOSITION_COUNT])
{
    return json_pack("{s:I, s:I, s:I, s:I}", "total", (json_int_t)total, "used",
                     (json_int_t)counts[DISPOSITION_USED], "skipped",
                     (json_int_t)counts[DISPOSITION_SKIPPED], "reported",
                     (json_int_t)counts[DISPOSITION_REPORTED]);
}

void write_accounts(const import_state *state, json_t *report)
{
    gint64 file_counts[DISPOSITION_COUNT] = {0};
    for (guint i = 0; i < state->files->len; i++)
        file_counts[get_file(state, i)->disposition]++;
    gint64 entry_count = 0;
    for (int disposition = 0; disposition < DISPOSITION_COUNT; disposition++)
        entry_count += state->entry_counts[disposition];
    json_object_update_new(
        report,
        json_pack("{s:o, s:o, s:I, s:O}", "files", counts_to_json(state->files->len, file_counts),
                  "label_entries", counts_to_json(entry_count, state->entry_counts),
                  "warning_count", (json_int_t)state->warning_count, "warnings", state->warnings));
}
