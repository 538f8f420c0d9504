/* The stored background of each camera's view, as bytes. Any thread may call these. */
#pragma once

#include "store/store.h"

/* Replaces the view's background. It is deleted with its view. */
bool store_put_background(struct store *store, const char *camera_name, const char *view_name,
                          GBytes *content, GError **error);

/* NULL, without an error, if the view has none. */
GBytes *store_read_background(struct store *store, const char *camera_name, const char *view_name,
                              GError **error);
