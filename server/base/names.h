/* NULL-terminated lists of class names, compared without regard to case. Stateless. */
#pragma once

#include <glib.h>

/* The index of `name` in the list, or -1. */
int names_find(char *const *names, const char *name);

/* The same, but a missing name is appended first. *names may start as NULL. */
int names_add(GStrv *names, const char *name);

int names_count(char *const *names);
