/* PNG masks. Each becomes an annotation for matching; images.c decodes its pixels later. */
#include "dataset/accounting.h"
#include "dataset/formats/formats.h"

void read_masks(import_state *state)
{
    bool has_masks = false;
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (!is_unread(file, FILE_MASK))
            continue;
        has_masks = true;
        const char *image_name = path_is_named(file->path, "label.png") ? "img.png" : NULL;
        struct annotation *annotation = annotation_new(state, file, FORMAT_MASKS, image_name);
        annotation->is_named_for_image = true;
        annotation->coverage = BOXES_UNKNOWN;
        annotation->entry_count = 1;
        finish_file(file);
    }
    if (has_masks && !state->classes) {
        add_warning(state, "classes.txt", 0,
                    "there is no class list, so the masks are read as the class 'fire'");
        intern_class(state, "fire", NULL);
    }
}
