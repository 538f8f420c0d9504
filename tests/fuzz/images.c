#include "base/settings.h"
#include "vision/mask.h"

#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    settings.max_megapixels = 1;
    g_autoptr(GBytes) file = g_bytes_new_static(data, size);
    g_autoptr(GError) error = NULL, mask_error = NULL;
    g_autoptr(image) decoded = image_decode(file, (struct resolution){.long_side = 16}, &error);
    g_autoptr(image) resized = decoded ? image_resize(decoded, 16, 16) : NULL;
    require_one_of(resized, error);
    g_autoptr(mask) m = mask_decode_png(file, &mask_error);
    require_one_of(m, mask_error);
    return 0;
}
