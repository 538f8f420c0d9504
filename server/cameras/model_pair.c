#include "cameras/model_pair.h"

#include "inference/starters.h"
#include "models/architecture.h"

struct named_model load_starter_detector(G_GNUC_UNUSED void *context, GError **error)
{
    const char *name = model_task_get_starter(TASK_DETECT);
    g_autoptr(GBytes) file = starter_get_file(name, error);
    model *starter = file ? model_open(file, engine_get_default_kind(), error) : NULL;
    return (struct named_model){starter, g_strdup(name)};
}

bool model_pair_init(model_pair *pair, struct named_model selected, detector_loader load,
                     void *context, GError **error)
{
    if (selected.model && model_reads_background(selected.model))
        *pair = (model_pair){.single_image = load(context, error), .camera_model = selected};
    else
        *pair = (model_pair){.single_image = selected};
    return pair->single_image.model != NULL;
}

static void clear_named_model(struct named_model *named)
{
    g_clear_pointer(&named->model, model_unref);
    g_free((char *)g_steal_pointer(&named->version));
}

void model_pair_clear(model_pair *pair)
{
    clear_named_model(&pair->single_image);
    clear_named_model(&pair->camera_model);
}
