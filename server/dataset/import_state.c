#include "dataset/import_state.h"

#include "base/names.h"
#include "dataset/accounting.h"
#include "dataset/annotation.h"
#include "models/model_config.h"

enum { MAX_CLASS_NAME_BYTES = 200, STRING_CHUNK_BYTES = 16384 };

bool check_file_is_decoded(const struct file *file, GError **error)
{
    return !file->error || fail(error, ERROR_INVALID_ARGUMENT, "%s, line %d: %s", file->path,
                                file->error_line, file->error->message);
}

void finish_file(struct file *file)
{
    file->is_parsed = true;
    g_clear_pointer(&file->text, g_free);
    g_clear_pointer(&file->json, json_decref);
}

static void free_file(void *pointer)
{
    g_autofree struct file *file = pointer;
    finish_file(file);
    g_clear_error(&file->error);
    g_free(file->path);
    g_free(file->hash);
    g_free(file->thumbnail);
}

static void free_pending_sample(void *pointer)
{
    g_autofree struct pending_sample *pending = pointer;
    sample_clear(&pending->sample);
    g_free(pending->key);
    g_slist_free(pending->annotations);
    g_clear_pointer(&pending->rejection, rejection_free);
}

GHashTable *sample_index_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);
}

void sample_index_add(GHashTable *index, char *key, struct pending_sample *pending)
{
    GSList *others = g_hash_table_lookup(index, key);
    g_hash_table_steal(index, key);
    g_hash_table_insert(index, key, g_slist_prepend(others, pending));
}

import_state *import_state_new(void)
{
    import_state *state = g_new(import_state, 1);
    *state = (import_state){
        .files = g_ptr_array_new_with_free_func(free_file),
        .samples = g_ptr_array_new_with_free_func(free_pending_sample),
        .annotations = g_ptr_array_new_with_free_func((GDestroyNotify)annotation_free),
        .directories =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)directory_free),
        .samples_by_key = sample_index_new(),
        .samples_by_stem = sample_index_new(),
        .strings = g_string_chunk_new(STRING_CHUNK_BYTES),
        .class_indices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .mask_legends = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_byte_array_unref),
        .warnings = json_array(),
    };
    return state;
}

void import_state_free(import_state *state)
{
    g_hash_table_unref(state->samples_by_key);
    g_hash_table_unref(state->samples_by_stem);
    g_hash_table_unref(state->class_indices);
    g_hash_table_unref(state->mask_legends);
    g_hash_table_unref(state->directories);
    g_ptr_array_unref(state->annotations);
    g_ptr_array_unref(state->samples);
    g_ptr_array_unref(state->files);
    g_string_chunk_free(state->strings);
    g_clear_pointer(&state->mask_colors, g_array_unref);
    g_strfreev(state->classes);
    g_strfreev(state->formats);
    json_decref(state->warnings);
    g_free(state->first_doubt);
    g_free(state);
}

int intern_class(import_state *state, const char *name, GError **error)
{
    name = name ? name : "";
    int class = GPOINTER_TO_INT(g_hash_table_lookup(state->class_indices, name)) - 1;
    if (class >= 0)
        return class;
    g_autofree char *trimmed = g_strstrip(g_utf8_make_valid(name, -1));
    if (!*trimmed || strlen(trimmed) > MAX_CLASS_NAME_BYTES) {
        fail(error, ERROR_INVALID_ARGUMENT, "a class needs a name of 1 to %d bytes",
             MAX_CLASS_NAME_BYTES);
        return CLASS_INVALID;
    }
    if (names_count(state->classes) == MAX_CLASSES && names_find(state->classes, trimmed) < 0) {
        fail(error, ERROR_TOO_LARGE, "a dataset may have at most %d classes", MAX_CLASSES);
        return CLASS_INVALID;
    }
    class = names_add(&state->classes, trimmed);
    g_hash_table_insert(state->class_indices, g_strdup(name), GINT_TO_POINTER(class + 1));
    return class;
}

int intern_object_class(import_state *state, const char *name, GError **error)
{
    if (g_strcmp0(name, "__ignore__") == 0)
        return CLASS_IGNORED;
    if (g_strcmp0(name, "_background_") == 0 || g_strcmp0(name, "__background__") == 0)
        return CLASS_BACKGROUND;
    return intern_class(state, name, error);
}

void clear_classes(import_state *state)
{
    g_clear_pointer(&state->classes, g_strfreev);
    g_hash_table_remove_all(state->class_indices);
}

guint8 get_mask_value(int class)
{
    if (class == CLASS_BACKGROUND)
        return MASK_BACKGROUND;
    return class == CLASS_IGNORED ? MASK_UNKNOWN : (guint8)(class + 1);
}
