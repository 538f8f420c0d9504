/*
 * Prometheus metrics. Label values come from the program, never from a user, so their cardinality
 * is bounded. Thread-safe; the histograms' mutex is a leaf lock.
 */
#pragma once

#include "base/json.h"

enum histogram { HISTOGRAM_REQUESTS, HISTOGRAM_STAGES, HISTOGRAM_COUNT };

/* The format gives its labels, as in `stage="%s"`. */
void metrics_observe(enum histogram histogram_id, double seconds, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

void metrics_write_histograms(GString *text);

/* `values` is an object of numbers by the value of `label`; or, without a label, one number. */
void metrics_write_gauge(GString *text, const char *name, const char *help, const char *label,
                         json_t *values);
