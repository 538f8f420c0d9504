#include "net/url_path.h"

#include <glib.h>

/* A password can look like any word, so only an allowlist keeps every one of them out. */
#define KNOWN_WORD                                                                                 \
    "(?:api|archive|avi|axis|bin|cam|camera|cgi|ch|channel|channels|current|data|dataset|"         \
    "datasets|download|frame|gz|http|image|images|img|isapi|jpeg|jpg|latest|live|main|media|"      \
    "mjpeg|mjpg|onvif|photo|picture|png|preview|profile|realmonitor|set|snap|snapshot|still|"      \
    "stream|streaming|sub|tar|tgz|video|webcam|webp|zip|h264|h265|v)"
#define KNOWN_PART "(?:" KNOWN_WORD "[0-9]{0,3}|[0-9]{1,3})"

char *url_path_redact(const char *path)
{
    g_autoptr(GRegex) public_segment =
        g_regex_new("^(?:" KNOWN_PART "(?:[-_.]" KNOWN_PART "){0,3})?$",
                    G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_auto(GStrv) segments = g_strsplit(path, "/", -1);
    for (char **segment = segments; *segment; segment++)
        if (!g_regex_match(public_segment, *segment, 0, NULL))
            g_set_str(segment, "***");
    return g_strjoinv("/", segments);
}
