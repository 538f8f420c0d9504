/* Sizes in flags and messages are decimal. */
#pragma once

#include <glib.h>

#define MEGABYTE ((gint64)1000 * 1000)
#define GIGABYTE (1000 * MEGABYTE)
