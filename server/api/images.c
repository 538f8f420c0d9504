/* The four ways to send an image. Content decides between them, as clients mislabel bodies. */
#include "api/resources.h"
#include "net/fetch.h"
#include "vision/image.h"

enum { FETCH_TIMEOUT_SECONDS = 20 };

GBytes *decode_base64(const char *text, GError **error)
{
    const char *comma = g_str_has_prefix(text, "data:") ? strchr(text, ',') : NULL;
    /* GLib needs padding and the standard alphabet, and ignores any excess of the former. */
    g_autofree char *standard = g_strconcat(comma ? comma + 1 : text, "==", NULL);
    g_strdelimit(g_strdelimit(standard, "-", '+'), "_", '/');
    gsize valid = strspn(standard, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/= \t\r\n"), size;
    if (standard[valid])
        return fail_null(error, ERROR_INVALID_ARGUMENT, "the text is not base64, at character %zu",
                         valid + 1);
    g_base64_decode_inplace(standard, &size);
    return g_bytes_new_take(g_steal_pointer(&standard), size);
}

static int get_max_image_mb(const request *r)
{
    return api_get_context(r)->settings->max_image_mb;
}

static bool reserve_download_memory(void *context, gsize size, GError **error)
{
    return request_reserve_memory(context, size, error);
}

static GBytes *fetch_image(request *r, const char *url, GError **error)
{
    int status;
    g_autoptr(GBytes) file = fetch((struct fetch){.url = url,
                                                  .public_only = request_get_role(r) != ROLE_ADMIN,
                                                  .accepts_mjpeg = true,
                                                  .max_megabytes = get_max_image_mb(r),
                                                  .limit_name = "--max-image-mb",
                                                  .timeout_seconds = FETCH_TIMEOUT_SECONDS,
                                                  .reserve_memory = reserve_download_memory,
                                                  .context = r},
                                   &status, error);
    if (!file)
        g_prefix_error(error, "could not fetch the image: ");
    else if (status != 200)
        return fail_null(error, ERROR_UPSTREAM, "the image's URL responded with status %d", status);
    return g_steal_pointer(&file);
}

static GBytes *read_json_image(request *r, GError **error)
{
    const json_t *value = request_parse_json(r, request_get_body(r, NULL), error);
    if (!value)
        return NULL;
    const char *base64 = json_get_string(value, "base64"), *url = json_get_string(value, "url");
    if (!base64 == !url)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "the body needs a string in one of base64 and url");
    return base64 ? decode_base64(base64, error) : fetch_image(r, url, error);
}

static GBytes *read_form_image(request *r, GError **error)
{
    struct form_field field;
    if (!request_form_field(r, "image", &field, error))
        return NULL;
    if (field.is_file || image_media_type(field.content))
        return field.content;
    g_bytes_unref(field.content);
    return fail_null(error, ERROR_INVALID_ARGUMENT,
                     "the form holds text, not a file; with curl, add the @: -F image=@photo.jpg");
}

static bool has_json_body(request *r)
{
    gsize size, start = 0;
    const char *data = g_bytes_get_data(request_get_body(r, NULL), &size);
    while (start < size && g_ascii_isspace(data[start]))
        start++;
    return start < size && data[start] == '{';
}

static GBytes *read_raw_image(GBytes *body, GError **error)
{
    gsize size;
    const char *data = g_bytes_get_data(body, &size);
    if (size == 0)
        return fail_null(
            error, ERROR_INVALID_ARGUMENT,
            "the body is empty; send an image, as in curl --data-binary @photo.jpg URL");
    /* Every image format has zero bytes early on, and -d drops them. */
    if (image_media_type(body) && !memchr(data, 0, size))
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "the image has lost bytes, as curl -d does; use --data-binary @photo.jpg");
    return g_bytes_ref(body);
}

bool check_image_size(const request *r, GBytes *file, GError **error)
{
    return (gint64)g_bytes_get_size(file) <= get_max_image_mb(r) * MEGABYTE ||
           fail(error, ERROR_TOO_LARGE, "the image is over the limit of %d MB (--max-image-mb)",
                get_max_image_mb(r));
}

GBytes *read_request_image(request *r, GError **error)
{
    GBytes *body = request_get_body(r, error);
    if (!body)
        return NULL;
    bool is_form = request_is_form(r) && !image_media_type(body);
    g_autoptr(GBytes) file = has_json_body(r) ? read_json_image(r, error)
                             : is_form        ? read_form_image(r, error)
                                              : read_raw_image(body, error);
    return file && check_image_size(r, file, error) ? g_steal_pointer(&file) : NULL;
}
