#include "base/names.h"

int names_find(char *const *names, const char *name)
{
    g_autofree char *folded_name = g_utf8_casefold(name, -1);
    for (int i = 0; names && names[i]; i++) {
        g_autofree char *candidate = g_utf8_casefold(names[i], -1);
        if (g_str_equal(candidate, folded_name))
            return i;
    }
    return -1;
}

int names_add(GStrv *names, const char *name)
{
    int index = names_find(*names, name);
    if (index >= 0)
        return index;
    index = names_count(*names);
    *names = g_renew(char *, *names, index + 2);
    (*names)[index] = g_strdup(name);
    (*names)[index + 1] = NULL;
    return index;
}

int names_count(char *const *names)
{
    return names ? (int)g_strv_length((GStrv)names) : 0;
}
