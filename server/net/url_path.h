/* Hides secrets in the paths of URLs that responses and events show. Stateless. */
#pragma once

/*
 * Replaces each segment with "***" unless it consists of words and short numbers that cameras'
 * and archives' URLs commonly have. The caller frees the result.
 */
char *url_path_redact(const char *path);
