/* Private to api/: each resource's routes, terminated by an empty one, and shared helpers. */
#pragma once

#include "api/api.h"
#include "dataset/sample.h"
#include "http/http.h"
#include "inference/tiles.h"
#include "store/store.h"

extern const struct route service_routes[], prediction_routes[], dataset_routes[], sample_routes[],
    model_routes[], job_routes[], run_routes[], camera_routes[], alert_routes[], webhook_routes[],
    incident_routes[], inference_routes[];

const struct api_context *api_get_context(const request *r);
struct store *get_store(const request *r);
/* Reads files by hash from the request's store. */
struct file_reader get_file_reader(const request *r);

const char *get_string_parameter(const request *r, const char *name);
gint64 get_integer_parameter(const request *r, const char *name);

struct page get_page(const request *r);
/* Takes ownership of `list`, and returns false if it is NULL. */
bool reply_page(request *r, record_list *list);
/* The same response as a tree, for a handler that changes it. NULL if `list` is. */
json_t *convert_page_to_json(const record_list *list, GError **error);

/* The path's `name`, which must not have a version. */
const char *get_unversioned_name(const request *r, GError **error);

/* The request's image file, however it was sent. */
GBytes *read_request_image(request *r, GError **error);

bool check_image_size(const request *r, GBytes *file, GError **error);
GBytes *decode_base64(const char *text, GError **error);

/*
 * Runs a client's task on the inference queue, unless the client has disconnected by the time that
 * it starts. `timing` may be NULL.
 */
bool run_client_task(request *r, struct inference_task task, struct timing *timing, GError **error);
/* For use between that task's tiles: yields to cameras, and stops after a disconnect. */
struct yield_point get_yield_point(request *r);

/* Adds Server-Timing: each stage, then all but the queue under `total_name`. */
void reply_timing(request *r, struct timing timing, const char *total_name);

json_t *api_get_document(void);

/* The handler of a job's event stream. */
bool follow_job(request *r, GError **error);
