#include "dataset/images.h"

#include "base/parallel.h"
#include "base/settings.h"
#include "dataset/accounting.h"
#include "dataset/archive.h"
#include "dataset/auto_split.h"
#include "dataset/image_groups.h"

enum { BATCH_FILES = 256, BATCH_BYTES = 16 << 20 };

struct batch_item {
    struct file *file;
    GBytes *content; /* what to store: an image unchanged, or a mask re-encoded */
};

/* Each pool thread writes only to its own item and that item's file. */
struct batch {
    import_state *state;
    bool needs_thumbnails, white_is_unknown;
    struct batch_item items[BATCH_FILES];
    guint count;
    gsize byte_count;
    GMutex lock; /* guards state->is_class_masked */
};

void record_mask_classes(import_state *state, const mask *m)
{
    for (gsize i = 0; i < (gsize)m->width * m->height; i++)
        if (m->values[i] != MASK_BACKGROUND && m->values[i] != MASK_UNKNOWN)
            state->is_class_masked[m->values[i] - 1] = true;
}

static void decode_mask_item(struct batch *batch, struct batch_item *item)
{
    import_state *state = batch->state;
    struct file *file = item->file;
    const GByteArray *legend = g_hash_table_lookup(state->mask_legends, file->directory);
    struct mask_encoding encoding = {.class_count =
                                         legend ? (int)legend->len - 1 : state->located_count,
                                     .colors = state->mask_colors,
                                     .white_is_unknown = batch->white_is_unknown || legend};
    g_autoptr(mask) m =
        decode_mask_file(item->content, encoding, &file->mask_summary, &file->error);
    if (!m)
        return;
    if (legend) {
        file->mask_summary = (struct mask_summary){0};
        for (gsize i = 0; i < (gsize)m->width * m->height; i++)
            if (m->values[i] < legend->len)
                m->values[i] = legend->data[m->values[i]];
    }
    file->width = m->width;
    file->height = m->height;
    g_bytes_unref(item->content);
    item->content = mask_encode_png(m);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&batch->lock);
    record_mask_classes(state, m);
}

static void decode_image_item(const struct batch *batch, struct batch_item *item)
{
    struct file *file = item->file;
    g_autoptr(image) decoded =
        image_decode(item->content, (struct resolution){.long_side = 1}, &file->error);
    if (!decoded)
        return;
    file->width = decoded->full_width;
    file->height = decoded->full_height;
    file->looks_like_mask = path_has_extension(file->path, "png") && has_mask_colors(decoded);
    if (batch->needs_thumbnails)
        file->thumbnail = thumbnail_new(decoded);
}

static bool decode_item(void *context, guint index, G_GNUC_UNUSED GError **error)
{
    struct batch *batch = context;
    struct batch_item *item = &batch->items[index];
    if ((gint64)g_bytes_get_size(item->content) > settings.max_image_mb * MEGABYTE)
        fail(&item->file->error, ERROR_TOO_LARGE, "it is over the limit of %d MB (--max-image-mb)",
             settings.max_image_mb);
    else if (item->file->kind == FILE_MASK)
        decode_mask_item(batch, item);
    else
        decode_image_item(batch, item);
    return true;
}

/* Empties the batch, even if *error is set. */
static void flush_batch(struct batch *batch, struct import_sink sink, GError **error)
{
    if (!*error)
        parallel_for(batch->count, decode_item, batch, error);
    for (struct batch_item *item = batch->items; item < batch->items + batch->count; item++) {
        g_clear_pointer(&item->file->hash, g_free);
        if (!item->file->error && !*error)
            item->file->hash = sink.store_file(sink.context, item->content, error);
        g_bytes_unref(item->content);
    }
    batch->count = 0;
    batch->byte_count = 0;
}

static bool store_needed_files(struct batch *batch, int archive, struct import_sink sink,
                               GError **error)
{
    g_autoptr(archive_reader) reader = archive_open(archive, error);
    for (guint i = 0; i < batch->state->files->len && !*error; i++) {
        struct file *file = get_file(batch->state, i);
        g_free(archive_next(reader, error));
        if (*error || !file->is_needed)
            continue;
        file->is_needed = false;
        g_clear_error(&file->error);
        GBytes *content = archive_read_content(reader, settings.max_image_mb * MEGABYTE + 1, error);
        if (!content)
            break;
        batch->items[batch->count++] = (struct batch_item){file, content};
        batch->byte_count += g_bytes_get_size(content);
        if (batch->count == BATCH_FILES || batch->byte_count >= BATCH_BYTES)
            flush_batch(batch, sink, error);
    }
    flush_batch(batch, sink, error);
    return !*error;
}

/* What the masks show together. One mask alone can be ambiguous. */
struct mask_convention {
    const struct file *indexed_example;
    bool has_unknown, has_several_indices;
};

static struct mask_convention infer_mask_convention(const import_state *state)
{
    struct mask_convention convention = {0};
    for (guint i = 0; i < state->files->len; i++) {
        const struct file *file = get_file(state, i);
        if (!file->mask_summary.max_index)
            continue;
        if (!convention.indexed_example)
            convention.indexed_example = file;
        convention.has_unknown |= file->mask_summary.has_unknown;
        convention.has_several_indices |=
            file->mask_summary.max_index != convention.indexed_example->mask_summary.max_index;
    }
    return convention;
}

/* Returns whether some masks must be decoded again, with 255 as unknown. */
static bool apply_mask_convention(import_state *state)
{
    struct mask_convention convention = infer_mask_convention(state);
    int class_count = state->located_count;
    bool needs_decoding = false;
    const struct file *renumbered = NULL;
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        struct mask_summary summary = file->mask_summary;
        if (file->error)
            continue;
        if (summary.is_black_and_white && class_count > 1 && !convention.indexed_example)
            fail(&file->error, ERROR_INVALID_ARGUMENT,
                 "the mask is white on black, but with %d named classes, values go from 0 to %d",
                 class_count, class_count);
        else if (summary.max_index > class_count && convention.has_several_indices &&
                 !state->has_class_list)
            fail(&file->error, ERROR_INVALID_ARGUMENT,
                 "the mask has the value %d and others have different ones, but only one class is "
                 "named",
                 summary.max_index);
        else if (summary.max_index > class_count)
            renumbered = file;
        file->is_needed = summary.is_black_and_white && class_count == 1 && convention.has_unknown;
        needs_decoding |= file->is_needed;
    }
    if (renumbered)
        add_warning(state, renumbered->path, 0, "the mask value %d is read as '%s', the only class",
                    renumbered->mask_summary.max_index, state->classes[0]);
    return needs_decoding;
}

bool store_images(import_state *state, int archive, struct import_sink sink, GError **error)
{
    for (guint i = 0; i < state->samples->len; i++) {
        struct pending_sample *pending = get_pending_sample(state, i);
        if (pending->rejection)
            continue;
        resolve_hard_link(pending->image)->is_needed = true;
        if (pending->mask)
            resolve_hard_link(pending->mask)->is_needed = true;
    }
    struct batch batch = {.state = state, .needs_thumbnails = needs_automatic_split(state)};
    if (!store_needed_files(&batch, archive, sink, error))
        return false;
    batch.white_is_unknown = true;
    return !apply_mask_convention(state) || store_needed_files(&batch, archive, sink, error);
}
