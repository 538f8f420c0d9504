/*
 * The rows of a list, as the JSON text that SQLite produced. Parsing that into a tree and
 * serializing it again would take most of a long response's time.
 */
#pragma once

#include <glib.h>

struct record {
    gint64 key; /* its id, number or step, which orders the list */
    char *json;
};

typedef struct record_list {
    GArray *records; /* of struct record */
    bool has_more;   /* the last key is then the next page's cursor */
} record_list;

record_list *record_list_new(void);
void record_list_free(record_list *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(record_list, record_list_free)

const struct record *record_list_get(const record_list *list, guint index);
/* Appends the records to `text` as one JSON array. */
void record_list_serialize(const record_list *list, GString *text);
