/* Paginated lists: a request's cursor, and the {"items", "next"} of its response. */
#include "api/resources.h"

struct page get_page(const request *r)
{
    const char *cursor = get_string_parameter(r, "cursor");
    return (struct page){
        .after = cursor ? g_ascii_strtoll(cursor, NULL, 10) : 0,
        .limit = (int)get_integer_parameter(r, "limit"),
        .is_newest_first = json_field_is(request_get_parameters(r), "order", "newest"),
    };
}

static GBytes *serialize_page(const record_list *list)
{
    GString *text = g_string_new("{\"items\":");
    record_list_serialize(list, text);
    if (list->has_more)
        g_string_append_printf(text, ",\"next\":\"%" G_GINT64_FORMAT "\"}\n",
                               record_list_get(list, list->records->len - 1)->key);
    else
        g_string_append(text, ",\"next\":null}\n");
    return g_string_free_to_bytes(text);
}

json_t *convert_page_to_json(const record_list *list, GError **error)
{
    g_autoptr(GBytes) text = list ? serialize_page(list) : NULL;
    return text ? json_parse(text, "a stored record", error) : NULL;
}

bool reply_page(request *r, record_list *list)
{
    g_autoptr(record_list) owned = list;
    return owned && reply_bytes(r, "application/json", serialize_page(owned));
}
