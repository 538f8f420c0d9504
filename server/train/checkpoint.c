#include "train/checkpoint.h"

static const char BEST_PREFIX[] = "best/", STATE_KEY[] = "state";

void training_state_clear(struct training_state *state)
{

    json_decref(state->best_card);
    g_clear_pointer(&state->best_weights, weights_unref);
}

/* Links each tensor whose name starts with `old_prefix`, under `new_prefix` in its place. */
static void link_renamed(weights *to, const char *new_prefix, const weights *from,
                         const char *old_prefix)
{
    for (GTreeNode *at = g_tree_node_first(from->by_name); at; at = g_tree_node_next(at)) {
        const struct weight *weight = g_tree_node_value(at);
        if (!g_str_has_prefix(weight->name, old_prefix))
            continue;
        g_autofree char *name = g_strconcat(new_prefix, weight->name + strlen(old_prefix), NULL);
        weights_link(to, name, weight);
    }
}

GBytes *checkpoint_write(const struct training_state *state, const optimizer *o, GError **error)
{
    g_autoptr(weights) set = weights_new();
    if (!optimizer_save(o, set, error))
        return NULL;
    if (state->best_weights)
        link_renamed(set, BEST_PREFIX, state->best_weights, "");
    json_auto_t *fields =
        json_pack("{s:I, s:f, s:f, s:o, s:O*}", "step", (json_int_t)state->step, "seconds",
                  state->seconds, "validation_seconds", state->validation_seconds, "epoch_sums",
                  value_means_to_json(&state->epoch_means), "best_card", state->best_card);
    g_autofree char *text = json_dumps(fields, JSON_COMPACT);
    json_object_set_new(set->metadata, STATE_KEY, json_string(text));
    return safetensors_write(set);
}

weights *checkpoint_read(GBytes *file, struct training_state *state, GError **error)
{
    g_autoptr(weights) set = safetensors_read(file, error);
    if (!set)
        return NULL;
    json_auto_t *fields = json_loads(json_get_string(set->metadata, STATE_KEY), 0, NULL);
    if (!fields)
        return fail_null(error, ERROR_INVALID_ARGUMENT, "the checkpoint has no training state");
    training_state_clear(state);
    *state = (struct training_state){
        .step = json_get_integer(fields, "step"),
        .seconds = json_get_number(fields, "seconds"),
        .validation_seconds = json_get_number(fields, "validation_seconds"),
        .epoch_means = value_means_from_json(json_object_get(fields, "epoch_sums")),
        .best_card = json_incref(json_object_get(fields, "best_card")),
    };
    if (state->best_card) {
        state->best_weights = weights_new();
        link_renamed(state->best_weights, "", set, BEST_PREFIX);
    }
    return g_steal_pointer(&set);
}
