/* The stylize job: publishes a copy of a dataset with each image stylized. */
#include "train/data/styling.h"
#include "worker/dataset_rewrite.h"
#include "worker/inputs.h"
#include "worker/reporter.h"
#include "worker/tasks.h"

static GBytes *stylize_sample(void *styling, json_t *record, GBytes *file, GError **error)
{
    g_autoptr(image) content_image = image_decode(file, (struct resolution){0}, error);
    if (!content_image)
        return NULL;
    g_autoptr(image) stylized =
        styling_apply(styling, content_image, json_get_string(record, "image"), error);
    return stylized ? image_encode_jpeg(stylized, error) : NULL;
}

bool task_stylize(const struct run_claim *claim, GError **error)
{
    g_autoptr(model) stylizer = fetch_model(json_get_string(claim->settings, "model"), error);
    if (!stylizer)
        return false;
    g_autoptr(training_dataset) style_images =
        fetch_dataset(stylizer->config, json_get_string(claim->settings, "styles"), NULL, 0, error);
    const char *ref = json_get_string(claim->settings, "dataset");
    json_auto_t *stats = style_images ? fetch_dataset_stats(ref, error) : NULL;
    if (!stats)
        return false;
    struct styling styling = {stylizer, style_images,
                              (guint32)json_get_integer(claim->settings, "seed")};
    g_autoptr(GBytes) archive =
        rewrite_dataset((struct dataset_rewrite){ref, stats, stylize_sample, &styling}, error);
    return reporter_publish("dataset", archive, error);
}
