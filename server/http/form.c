/* multipart/form-data, read from a body that is already whole. */
#include "http/request.h"

enum { MAX_FIELDS = 32, PARSER_BUFFER_BYTES = 64 * 1024 };

struct form {
    const char *expected_name;
    struct field {
        GByteArray *content;
        bool has_expected_name, is_file;
    } fields[MAX_FIELDS];
    int count;
};

static enum MHD_Result on_form_data(void *context, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                    const char *name, const char *file_name, const char *media_type,
                                    G_GNUC_UNUSED const char *encoding, const char *data,
                                    uint64_t offset, size_t size)
{
    struct form *form = context;
    if (offset == 0 && size == 0)
        return MHD_YES;
    if (offset == 0) {
        if (form->count == MAX_FIELDS)
            return MHD_NO;
        form->fields[form->count++] =
            (struct field){g_byte_array_new(), g_strcmp0(name, form->expected_name) == 0,
                           file_name || (media_type && !g_str_has_prefix(media_type, "text/"))};
    }
    g_byte_array_append(form->fields[form->count - 1].content, (const guint8 *)data, (guint)size);
    return MHD_YES;
}

static const struct field *select_field(const struct form *form, GError **error)
{
    const struct field *file = NULL, *named = NULL;
    int files = 0, named_count = 0;
    for (const struct field *field = form->fields; field < form->fields + form->count; field++) {
        files += field->is_file;
        named_count += field->has_expected_name;
        file = field->is_file ? field : file;
        named = field->has_expected_name ? field : named;
    }
    if (named_count == 1 || (named_count == 0 && files == 1))
        return named ? named : file;
    if (form->count == 1)
        return form->fields;
    return fail_null(error, ERROR_INVALID_ARGUMENT,
                     "the form has %d files; send exactly one, as '%s'", files,
                     form->expected_name);
}

bool request_is_form(const request *r)
{
    static const char TYPE[] = "multipart/form-data";
    const char *type = MHD_lookup_connection_value(r->connection, MHD_HEADER_KIND, "Content-Type");
    return type && g_ascii_strncasecmp(type, TYPE, strlen(TYPE)) == 0;
}

bool request_form_field(request *r, const char *name, struct form_field *field, GError **error)
{
    GBytes *body = request_get_body(r, error);
    if (!body)
        return false;
    struct form form = {.expected_name = name};
    struct MHD_PostProcessor *parser =
        MHD_create_post_processor(r->connection, PARSER_BUFFER_BYTES, on_form_data, &form);
    bool is_valid = parser && MHD_post_process(parser, g_bytes_get_data(body, NULL),
                                               g_bytes_get_size(body)) == MHD_YES;
    is_valid = parser && MHD_destroy_post_processor(parser) == MHD_YES && is_valid;

    const struct field *selected = is_valid
                                       ? select_field(&form, error)
                                       : fail_null(error, ERROR_INVALID_ARGUMENT,
                                                   "the multipart form is malformed or cut off");
    for (struct field *item = form.fields; item < form.fields + form.count; item++) {
        if (item == selected)
            *field = (struct form_field){g_byte_array_free_to_bytes(item->content), item->is_file};
        else
            g_byte_array_unref(item->content);
    }
    return selected != NULL;
}
