#include "dataset/path_info.h"

static const char *const SPLIT_WORDS[SPLIT_COUNT] = {"train training", "val valid validation",
                                                     "test testing"};
static const char *const ROLE_WORDS[] = {
    [ROLE_IMAGES] = "images image jpegimages",
    [ROLE_LABELS] = "labels label annotations gt groundtruth ground_truth",
    [ROLE_MASKS] = "masks mask segmentationclass segmentationclasspng gtfine",
};
static const char FILLER_WORDS[] = "obj data set dataset img imgs";
static const char UNLABELED_WORDS[] = "unlabeled unlabelled";
static const char VISUALIZATION_WORDS[] = "vis viz visualized overlay overlays preview previews";
static const char WORD_SEPARATORS[] = "_-. ";

/* `list` is space-separated. Ignores ASCII case. */
static bool is_listed(const char *word, const char *list)
{
    gsize length = strlen(word);
    while (*list) {
        gsize item_length = strcspn(list, " ");
        if (item_length == length && g_ascii_strncasecmp(list, word, length) == 0)
            return true;
        list += item_length + (list[item_length] == ' ');
    }
    return false;
}

const char *path_get_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_get_stem(const char *path)
{
    const char *name = path_get_name(path);
    const char *dot = strrchr(name, '.');
    return dot ? g_strndup(name, (gsize)(dot - name)) : g_strdup(name);
}

bool path_has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(path, '.');
    return dot && is_listed(dot + 1, extensions);
}

bool path_has_image_extension(const char *path)
{
    return path_has_extension(path, "jpg jpeg png webp tif tiff bmp gif heic avif");
}

bool path_is_named(const char *path, const char *name)
{
    return g_ascii_strcasecmp(path_get_name(path), name) == 0;
}

char *path_normalize(const char *path)
{
    g_autofree char *valid = g_strdelimit(g_utf8_make_valid(path, -1), "\\", '/');
    if (g_str_is_ascii(valid))
        return g_steal_pointer(&valid);
    return g_utf8_normalize(valid, -1, G_NORMALIZE_NFC);
}

/* A year may follow the word, as in COCO's train2017. */
static enum split parse_split_word(const char *word)
{
    enum { YEAR_DIGITS = 4 };
    gsize length = strlen(word);
    if (length > YEAR_DIGITS && strspn(word + length - YEAR_DIGITS, G_CSET_DIGITS) == YEAR_DIGITS)
        length -= YEAR_DIGITS;
    g_autofree char *name = g_strndup(word, length);
    enum split split = SPLIT_TRAIN;
    while (split < SPLIT_NONE && !is_listed(name, SPLIT_WORDS[split]))
        split++;
    return split;
}

/* Leaves *role unchanged if `word` names none. */
static bool parse_role_word(const char *word, enum directory_role *role)
{
    for (gsize i = 0; i < G_N_ELEMENTS(ROLE_WORDS); i++) {
        if (is_listed(word, ROLE_WORDS[i])) {
            *role = (enum directory_role)i;
            return true;
        }
    }
    return false;
}

/* Parses "train" or "train_masks". Sets *role only if `name` is a split and names a role too. */
static enum split parse_split_and_role(const char *name, enum directory_role *role)
{
    g_auto(GStrv) words = g_strsplit_set(name, WORD_SEPARATORS, -1);
    enum split split = SPLIT_NONE;
    enum directory_role named_role = *role;
    for (char **word = words; *word; word++) {
        if (is_listed(*word, FILLER_WORDS) || parse_role_word(*word, &named_role))
            continue;
        if (split != SPLIT_NONE)
            return SPLIT_NONE;
        split = parse_split_word(*word);
        if (split == SPLIT_NONE)
            return SPLIT_NONE;
    }
    if (split != SPLIT_NONE)
        *role = named_role;
    return split;
}

enum split parse_split_name(const char *name)
{
    enum directory_role role = ROLE_IMAGES;
    return parse_split_and_role(name, &role);
}

enum split find_split_in_file_name(const char *path)
{
    g_auto(GStrv) words = g_strsplit_set(path_get_name(path), WORD_SEPARATORS, -1);
    enum split split = SPLIT_NONE;
    for (char **word = words; *word && split == SPLIT_NONE; word++)
        split = parse_split_word(*word);
    return split;
}

static bool is_visualization_name(const char *name)
{
    return is_listed(name, VISUALIZATION_WORDS) ||
           g_regex_match_simple("visuali[sz]ations?$", name, G_REGEX_CASELESS, 0);
}

struct directory *directory_parse(const char *path)
{
    struct directory *directory = g_new(struct directory, 1);
    *directory = (struct directory){.path = g_strdup(path), .split = SPLIT_NONE};
    g_auto(GStrv) components = g_strsplit(path, "/", -1);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    GString *key = g_string_new(NULL);
    for (char **component = components; *component; component++) {
        enum split split = parse_split_and_role(*component, &directory->role);
        if (split != SPLIT_NONE) {
            directory->split = split;
            g_string_append_printf(key, "%s/", split_names[split]);
        } else if (is_listed(*component, UNLABELED_WORDS)) {
            directory->is_unlabeled = true;
        } else if (!parse_role_word(*component, &directory->role)) {
            if (is_visualization_name(*component))
                directory->role = ROLE_VISUALIZATION;
            g_strv_builder_add(names, *component);
            g_string_append_printf(key, "%s/", *component);
        }
    }
    directory->key = g_string_free(key, FALSE);
    directory->names = g_strv_builder_end(names);
    return directory;
}

void directory_free(struct directory *directory)
{
    g_free(directory->path);
    g_free(directory->key);
    g_strfreev(directory->names);
    g_free(directory);
}
