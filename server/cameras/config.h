/*
 * A camera's settings. The parser and the serializer own the spellings of the API's
 * CameraSettings. A config is immutable and reference-counted, so any thread may hold one.
 */
#pragma once

#include "base/json.h"

enum { DEFAULT_QUIET_SECONDS = 900 };
#define DEFAULT_SENSITIVITY 0.5

/* What differs for one of the camera's views. An unset member is NULL or NAN. */
struct view_config {
    char *name;
    GArray *ignore_zones;
    double azimuth, field_of_view;
};

/* A setting that has no default is NULL, 0 or NAN when it is unset, according to its type. */
typedef struct camera_config {
    char *url; /* with its secrets; NULL for a camera that pushes its frames */
    char *username, *password;
    char *tls_fingerprint; /* normalized as in net/certificate.h */
    double interval_seconds;

    char *model;
    double min_score, sensitivity;
    int size, tile;

    GArray *ignore_zones; /* of struct box, in fractions of the frame */
    int confirm_frames, window_frames, quiet_seconds;
    int silent_seconds, frozen_frames;

    double latitude, longitude, azimuth, field_of_view; /* degrees */
    char *projection;
    GArray *views; /* of struct view_config */
} camera_config;

/*
 * `json` has been validated against CameraSettings, or comes from camera_config_to_json(). A
 * setting that is missing or null has its default.
 */
camera_config *camera_config_parse(const json_t *json, GError **error);

/* The stored form. Its `private_url` and `password` are secrets; its `url` is redacted. */
json_t *camera_config_to_json(const camera_config *config);

/*
 * These return a new config, with all settings replaced or with those in `patch`. The redacted URL
 * of `config` stands for its real one and its password. A new URL does not inherit the login.
 */
camera_config *camera_config_replace(const camera_config *config, const json_t *json,
                                     GError **error);
camera_config *camera_config_apply_patch(const camera_config *config, const json_t *patch,
                                         GError **error);

/* Whether `silent_seconds` follows from `interval_seconds`. */
bool camera_config_has_default_silence(const camera_config *config);

/* The view's own, or else the camera's. */
const GArray *camera_config_get_ignore_zones(const camera_config *config, const char *view_name);

/*
 * Degrees from north to `x`, a fraction of the frame's width; NAN if unknown. A camera that
 * `is_touring` faces several ways, so its own azimuth is not the view's.
 */
double camera_config_compute_bearing(const camera_config *config, const char *view_name,
                                     bool is_touring, double x);

camera_config *camera_config_ref(camera_config *config);
void camera_config_unref(camera_config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(camera_config, camera_config_unref)
