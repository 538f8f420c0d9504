#include "inference/starters.h"

#include "base/embedded.h"
#include "base/log.h"
#include "inference/model_cache.h"
#include "store/store.h"

static const struct {
    const char *name, *path;
} starters[] = {
    {"afn", "starters/afn.safetensors"},
    {"ffdet", "starters/ffdet.safetensors"},
    {"ffdet-n", "starters/ffdet-n.safetensors"},
    {"ffdet-tower", "starters/ffdet-tower.safetensors"},
    {"stylizer", "starters/stylizer.safetensors"},
};

GBytes *starter_get_file(const char *name, GError **error)
{
    GBytes *file = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(starters) && !file; i++)
        file = g_str_equal(starters[i].name, name) ? embedded_get_bytes(starters[i].path) : NULL;
    return file ? file : fail_null(error, ERROR_NOT_FOUND, "this build has no starter '%s'", name);
}

/* The start of a file holds its card and first weights, and is much quicker to hash than all. */
static char *compute_fingerprint(GBytes *file)
{
    enum { SAMPLE_BYTES = 256 * 1024 };
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, g_bytes_get_data(file, NULL),
                                       MIN(g_bytes_get_size(file), SAMPLE_BYTES));
}

bool starters_install(struct store *store, struct model_cache *models, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(starters); i++) {
        g_autoptr(GBytes) file = embedded_get_bytes(starters[i].path);
        g_autofree char *fingerprint = file ? compute_fingerprint(file) : NULL;
        if (!file || store_has_starter(store, starters[i].name, fingerprint))
            continue;
        json_auto_t *card = model_cache_validate_file(models, file, error);
        if (!card)
            return false;
        /* A user may have given the name to something else; that is no reason not to start. */
        g_autoptr(GError) install_error = NULL;
        if (!store_add_starter(store, starters[i].name, fingerprint, file, card, &install_error))
            log_error("could not install the starter %s: %s", starters[i].name,
                      install_error->message);
    }
    return true;
}
