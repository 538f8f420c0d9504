#include "store/record_list.h"

static void clear_record(void *record)
{
    g_free(((struct record *)record)->json);
}

record_list *record_list_new(void)
{
    record_list *list = g_new0(record_list, 1);
    list->records = g_array_new(FALSE, FALSE, sizeof(struct record));
    g_array_set_clear_func(list->records, clear_record);
    return list;
}

void record_list_free(record_list *list)
{
    if (list)
        g_array_unref(list->records);
    g_free(list);
}

const struct record *record_list_get(const record_list *list, guint index)
{
    return &g_array_index(list->records, struct record, index);
}

void record_list_serialize(const record_list *list, GString *text)
{
    g_string_append_c(text, '[');
    for (guint i = 0; i < list->records->len; i++) {
        if (i > 0)
            g_string_append_c(text, ',');
        g_string_append(text, record_list_get(list, i)->json);
    }
    g_string_append_c(text, ']');
}
