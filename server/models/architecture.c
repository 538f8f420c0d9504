#include "models/architecture.h"

#include "models/afn/afn.h"
#include "models/ffdet/ffdet.h"
#include "models/stylizer/stylizer.h"

static const struct architecture *const architectures[] = {
    &afn_architecture,
    &ffdet_architecture,
    &stylizer_architecture,
};

static const struct {
    const char *description, *starter;
} tasks[] = {
    [TASK_CLASSIFY] = {"a classifier (afn)", "afn"},
    [TASK_DETECT] = {"a detector (ffdet)", "ffdet"},
    [TASK_STYLIZE] = {"a stylizer", "stylizer"},
};

const struct architecture *architecture_find(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(architectures); i++)
        if (g_strcmp0(architectures[i]->name, name) == 0)
            return architectures[i];
    return NULL;
}

char *architecture_list_names(void)
{
    GString *list = g_string_new(architectures[0]->name);
    for (gsize i = 1; i < G_N_ELEMENTS(architectures); i++) {
        g_string_append(list, i + 1 < G_N_ELEMENTS(architectures) ? ", " : " or ");
        g_string_append(list, architectures[i]->name);
    }
    return g_string_free(list, FALSE);
}

bool model_card_has_task(const json_t *card, enum model_task task)
{
    const struct architecture *found = architecture_find(json_get_string(card, "architecture"));
    return found && found->task == task;
}

bool model_card_reads_background(const json_t *card)
{
    const char *name = json_get_string(card, "backbone");
    const struct backbone *backbone = name ? backbone_find(name, NULL) : NULL;
    return backbone && backbone->reads_background;
}

const char *model_task_describe(enum model_task task)
{
    return tasks[task].description;
}

const char *model_task_get_starter(enum model_task task)
{
    return tasks[task].starter;
}
