/*
 * Pretrained ImageNet weights by their hub name, such as timm/resnet18.a1_in1k. Any thread may call
 * these functions; downloads are serialized.
 */
#pragma once

#include "base/settings.h"
#include "store/store.h"

/* From the store, else the --backbones directory, else the hub; a download is then stored. */
GBytes *hub_get(struct store *store, const struct settings *config, const char *name,
                GError **error);

/* Stores a file, if it holds all the weights of that backbone. */
bool hub_put(struct store *store, const char *name, GBytes *file, GError **error);
