#include "dataset/formats/csv.h"

static void read_quoted_text(struct csv_cursor *cursor, GString *field, GError **error)
{
    int start_line = cursor->line;
    for (cursor->position++; *cursor->position; cursor->position++) {
        if (*cursor->position == '"') {
            cursor->position++;
            if (*cursor->position != '"') /* a doubled quote stands for one */
                return;
        }
        cursor->line += *cursor->position == '\n';
        g_string_append_c(field, *cursor->position);
    }
    fail(error, ERROR_INVALID_ARGUMENT, "the quote on line %d is never closed", start_line);
}

static char *read_field(struct csv_cursor *cursor, GError **error)
{
    GString *field = g_string_new(NULL);
    cursor->position += strspn(cursor->position, " ");
    if (*cursor->position == '"')
        read_quoted_text(cursor, field, error);
    gsize length = strcspn(cursor->position, (char[]){cursor->delimiter, '\r', '\n', '\0'});
    g_string_append_len(field, cursor->position, (gssize)length);
    cursor->position += length;
    g_string_replace(field, "\u00A0", " ", 0);
    return g_strstrip(g_string_free(field, FALSE));
}

GStrv csv_read_record(struct csv_cursor *cursor, int *line, GError **error)
{
    if (!*cursor->position)
        return NULL;
    *line = cursor->line;
    g_autoptr(GStrvBuilder) fields = g_strv_builder_new();
    g_autoptr(GError) quote_error = NULL;
    for (;; cursor->position++) {
        g_strv_builder_take(fields, read_field(cursor, &quote_error));
        if (*cursor->position != cursor->delimiter)
            break;
    }
    if (quote_error) {
        g_propagate_error(error, g_steal_pointer(&quote_error));
        return NULL;
    }
    cursor->position += *cursor->position == '\r';
    cursor->position += *cursor->position == '\n';
    cursor->line++;
    return g_strv_builder_end(fields);
}
