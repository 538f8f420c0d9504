#include "train/data/styling.h"

image *styling_apply(const struct styling *styling, const image *content_image,
                     const char *content_hash, GError **error)
{
    const training_dataset *styles = styling->style_images;
    g_autoptr(GRand) random =
        g_rand_new_with_seed_array((guint32[]){styling->seed, g_str_hash(content_hash)}, 2);
    guint index = (guint)g_rand_int_range(random, 0, (gint32)styles->items->len);
    g_autoptr(image) style_image =
        training_dataset_decode_image(styles, training_dataset_get_item(styles, index),
                                      (struct resolution){.long_side = STYLIZE_LONG_SIDE}, error);
    return style_image ? model_stylize(styling->stylizer, content_image, style_image, error) : NULL;
}
