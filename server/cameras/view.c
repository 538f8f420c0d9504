#include "cameras/view.h"

#include "base/times.h"

enum {
    MAX_PROVISIONAL_VIEWS = MAX_VIEWS / 2,
    /* A camera that stays on a view for this long is not merely passing over it. */
    STABLE_FRAME_COUNT = 3,
    STABLE_SECONDS = 60,
};

/* At this similarity, the other views need no comparison. */
static const float CERTAIN_SIMILARITY = 0.7F;
static const float MIN_BLEND_WEIGHT = 0.25F;

void view_free(view *v)
{
    g_clear_pointer(&v->background, background_free);
    g_clear_pointer(&v->snapshot, g_bytes_unref);
    g_free(v);
}

static json_t *serialize_bytes(const void *bytes, gsize size)
{
    g_autofree char *text = g_base64_encode(bytes, size);
    return json_string(text);
}

static bool parse_bytes(const char *text, void *bytes, gsize expected_size)
{
    gsize size = 0;
    g_autofree guchar *decoded = text ? g_base64_decode(text, &size) : NULL;
    if (!decoded || size != expected_size)
        return false;
    memcpy(bytes, decoded, size);
    return true;
}

view *view_parse(const json_t *json)
{
    g_autofree view *v = g_new0(view, 1);
    parse_view_name(v->name, json_get_string(json, "name"));
    v->is_stable = json_get_boolean(json, "stable");
    v->frame_count = json_get_integer(json, "frames");
    v->first_time = json_get_time(json, "first_frame_time");
    v->last_time = json_get_time(json, "last_frame_time");
    v->last_number = json_get_integer(json, "last_number");
    v->offset_x = (float)json_get_number(json, "offset_x");
    v->offset_y = (float)json_get_number(json, "offset_y");
    if (!parse_bytes(json_get_string(json, "reference"), &v->reference, sizeof v->reference) ||
        !parse_bytes(json_get_string(json, "hashes"), &v->hashes, sizeof v->hashes))
        return NULL;
    return g_steal_pointer(&v);
}

json_t *view_to_public_json(const view *v)
{
    return json_pack("{s:s, s:I, s:o}", "name", v->name, "frames", (json_int_t)v->frame_count,
                     "last_frame_time", json_time(v->last_time));
}

json_t *view_to_json(const view *v)
{
    json_t *json = view_to_public_json(v);
    json_object_set_new(json, "stable", json_boolean(v->is_stable));
    json_object_set_new(json, "first_frame_time", json_time(v->first_time));
    json_object_set_new(json, "last_number", json_integer(v->last_number));
    json_object_set_new(json, "offset_x", json_float(v->offset_x));
    json_object_set_new(json, "offset_y", json_float(v->offset_y));
    json_object_set_new(json, "reference", serialize_bytes(&v->reference, sizeof v->reference));
    json_object_set_new(json, "hashes", serialize_bytes(&v->hashes, sizeof v->hashes));
    return json;
}

view *views_find(const GPtrArray *views, const char *name)
{
    for (guint i = 0; i < views->len; i++)
        if (g_str_equal(((view *)views->pdata[i])->name, name))
            return views->pdata[i];
    return NULL;
}

static view *get_latest_view(const GPtrArray *views)
{
    return views->len ? views->pdata[views->len - 1] : NULL;
}

static struct view_match compare_view(view *v, const struct signature *signature)
{
    if (!v)
        return (struct view_match){0};
    return (struct view_match){v, edge_map_match(&v->reference, &signature->edges)};
}

struct view_match views_match_frame(const GPtrArray *views, const char *name,
                                    const struct signature *signature, bool is_obscured)
{
    if (name)
        return compare_view(views_find(views, name), signature);
    struct view_match latest = compare_view(get_latest_view(views), signature), best = latest;
    for (int i = (int)views->len - 2; i >= 0 && best.edges.similarity < CERTAIN_SIMILARITY; i--) {
        struct view_match other = compare_view(views->pdata[i], signature);
        if (other.edges.similarity > best.edges.similarity)
            best = other;
    }
    if (best.edges.similarity >= MIN_VIEW_SIMILARITY)
        return best;
    return is_obscured || !edge_map_is_textured(&signature->edges) ? latest
                                                                   : (struct view_match){0};
}

/* Makes room for one. A moving camera's provisional views do not displace the stable ones. */
static void evict_view(GPtrArray *views)
{
    guint provisional_count = 0, oldest_provisional = 0;
    for (guint i = views->len; i-- > 0;) {
        if (!((view *)views->pdata[i])->is_stable) {
            provisional_count++;
            oldest_provisional = i;
        }
    }
    if (provisional_count >= MAX_PROVISIONAL_VIEWS)
        g_ptr_array_remove_index(views, oldest_provisional);
    else if (views->len >= MAX_VIEWS)
        g_ptr_array_remove_index(views, 0);
}

/* A recognized view is named after its first frame's number, so no name is used twice. */
static view *create_view(const GPtrArray *views, const struct view_update *update)
{
    view *v = g_new0(view, 1);
    v->first_time = update->record->time;
    v->reference = update->signature->edges;
    parse_view_name(v->name, update->name);
    for (gint64 number = update->record->number; !*v->name || views_find(views, v->name); number++)
        g_snprintf(v->name, sizeof v->name, "auto-%" G_GINT64_FORMAT, number);
    return v;
}

static void update_reference(view *v, const struct view_update *update)
{
    struct edge_match match = update->match.edges;
    bool is_recognized = match.similarity >= MIN_VIEW_SIMILARITY;
    /* The daylight reference must survive the night. */
    if (update->record->condition != FRAME_USABLE && !is_recognized)
        return;
    if (!is_recognized)
        match = (struct edge_match){0};
    float weight = MAX(1 / (float)v->frame_count, MIN_BLEND_WEIGHT);
    edge_map_blend(&v->reference, &update->signature->edges, match, weight);
    edge_map_set_mask(&v->reference, update->detected_boxes);
    v->offset_x += (float)match.shift_x / EDGE_MAP_WIDTH;
    v->offset_y += (float)match.shift_y / EDGE_MAP_HEIGHT;
}

view *views_add_frame(GPtrArray *views, const struct view_update *update)
{
    view *v = update->match.view;
    bool is_revisited = v && v != get_latest_view(views);
    guint index;
    if (v && g_ptr_array_find(views, v, &index)) {
        g_ptr_array_steal_index(views, index);
    } else {
        evict_view(views);
        v = create_view(views, update);
    }
    g_ptr_array_add(views, v);

    v->frame_count++;
    v->last_time = update->record->time;
    v->last_number = update->record->number;
    v->hashes = update->signature->hashes;
    bool is_held = v->frame_count >= STABLE_FRAME_COUNT &&
                   ABS(v->last_time - v->first_time) >= (gint64)STABLE_SECONDS * MILLISECONDS;
    if (update->name || is_revisited || is_held)
        v->is_stable = true;
    update_reference(v, update);
    return v;
}
