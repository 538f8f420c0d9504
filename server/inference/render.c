#include "inference/render.h"

#include "base/names.h"
#include "base/parallel.h"
#include "models/architecture.h"
#include "models/classify.h"
#include "models/explain.h"
#include "vision/draw.h"

/* The full-size image, and what the model found in it: `result` or `heatmap`. */
typedef struct rendering {
    const struct predict_request *request;
    bool (*analyze)(struct rendering *job, GError **error);
    image *canvas, *heatmap;
    detection_result *result;
} rendering;

static void rendering_clear(rendering *job)
{
    g_clear_pointer(&job->canvas, image_free);
    g_clear_pointer(&job->heatmap, image_free);
    g_clear_pointer(&job->result, detection_result_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rendering, rendering_clear)

static bool decode_canvas(rendering *job, GError **error)
{
    job->canvas = image_decode(job->request->file, (struct resolution){0}, error);
    return job->canvas != NULL;
}

static bool run_rendering_task(void *context, guint index, GError **error)
{
    rendering *job = context;
    return index == 0 ? job->analyze(job, error) : decode_canvas(job, error);
}

static bool analyze_while_decoding(rendering *job, GError **error)
{
    return parallel_for(2, run_rendering_task, job, error);
}

/* Whether it is a large JPEG that the model reads whole and at a reduced scale. */
static bool is_large_and_reducible(GBytes *file, struct resolution needed)
{
    enum { MIN_PIXELS = 9 * 1000 * 1000 };
    struct decode_cost cost = image_estimate_decode(file, needed);
    return cost.full_pixel_count > MIN_PIXELS && needed.fraction == 0 &&
           cost.peak_bytes < cost.full_pixel_count;
}

static bool detect_objects(rendering *job, GError **error)
{
    job->result = predict_detect(job->request, error);
    return job->result != NULL;
}

GBytes *predict_render(const struct predict_request *request, GError **error)
{
    g_auto(rendering) job = {.request = request, .analyze = detect_objects};
    if (!(is_large_and_reducible(request->file, predict_get_resolution(request))
              ? analyze_while_decoding(&job, error)
              : detect_objects(&job, error) && decode_canvas(&job, error)))
        return NULL;
    const detection_result *result = job.result;
    image *canvas = job.canvas;
    if (result->mask)
        draw_mask(canvas, result->mask);
    for (guint i = result->detections->len; i-- > 0;) { /* the highest scores are drawn last */
        struct detection detection = g_array_index(result->detections, struct detection, i);
        g_autofree char *caption = g_strdup_printf(
            "%s %.2f", request->model->config->classes[detection.class], (double)detection.score);
        draw_box(canvas, box_to_region(detection.box), detection.class, caption);
    }
    return image_encode_jpeg(canvas, error);
}

/* The requested class, or else the one with the highest score. Returns -1 on error. */
static int select_class(const struct predict_request *request, const image *square, GError **error)
{
    const char *label = request->options.label;
    float scores[MAX_CLASSES];
    if (!label)
        return model_classify(request->model, square, scores, error)
                   ? classify_get_argmax(request->model->config, scores)
                   : -1;
    int class = names_find(request->model->config->classes, label);
    g_autofree char *known = g_strjoinv(", ", request->model->config->classes);
    if (class < 0)
        fail(error, ERROR_INVALID_ARGUMENT, "%s has no class '%.80s', only: %s", request->version,
             label, known);
    return class;
}

static image *compute_heatmap(const struct predict_request *request, const image *input,
                              GError **error)
{
    const model_config *config = request->model->config;
    if (config->task == TASK_DETECT)
        return compute_eigen_cam(request->model, input, error);
    g_autoptr(image) square = image_resize(input, config->size, config->size);
    int class = select_class(request, square, error);
    if (class < 0)
        return NULL;
    bool is_guided = request->options.method == EXPLAIN_GUIDED_GRAD_CAM;
    return (is_guided ? compute_guided_grad_cam : compute_grad_cam)(request->model, square, class,
                                                                    error);
}

static struct resolution get_explained_resolution(const struct predict_request *request)
{
    const model_config *config = request->model->config;
    return config->architecture->get_resolution(config);
}

static bool explain_reduced_image(rendering *job, GError **error)
{
    g_autoptr(image) input =
        image_decode(job->request->file, get_explained_resolution(job->request), error);
    job->heatmap = input ? compute_heatmap(job->request, input, error) : NULL;
    return job->heatmap != NULL;
}

GBytes *predict_explain(const struct predict_request *request, GError **error)
{
    bool is_detector = request->model->config->task == TASK_DETECT;
    enum explain_method method = request->options.method;
    bool needs_detector = method == EXPLAIN_DEFAULT ? is_detector : method == EXPLAIN_EIGEN_CAM;
    if (!predict_check_architecture(*request, needs_detector ? TASK_DETECT : TASK_CLASSIFY, error))
        return NULL;
    if (is_detector && request->options.label)
        return fail_null(error, ERROR_INVALID_ARGUMENT,
                         "Eigen-CAM is the same for every class; drop 'label'");

    g_auto(rendering) job = {.request = request, .analyze = explain_reduced_image};
    if (is_large_and_reducible(request->file, get_explained_resolution(request))) {
        if (!analyze_while_decoding(&job, error))
            return NULL;
    } else if (decode_canvas(&job, error)) {
        job.heatmap = compute_heatmap(request, job.canvas, error);
    }
    if (!job.heatmap)
        return NULL;
    image *canvas = job.canvas;
    struct region all = {0, 0, (float)job.heatmap->width, (float)job.heatmap->height};
    if (method == EXPLAIN_GUIDED_GRAD_CAM) /* its result replaces the image */
        image_resample(job.heatmap, all, canvas->pixels, canvas->width, canvas->width,
                       canvas->height);
    else
        draw_heatmap(canvas, job.heatmap);
    return image_encode_jpeg(canvas, error);
}

gint64 predict_estimate_render_memory(const struct predict_request *request)
{
    /* Beside the canvas are a mask, and a small input for the detector or later the JPEG. */
    struct decode_cost canvas = image_estimate_decode(request->file, (struct resolution){0});
    return MAX(predict_estimate_memory(request), canvas.peak_bytes + 2 * canvas.full_pixel_count);
}

gint64 predict_estimate_explain_memory(const struct predict_request *request)
{
    /* Beside the canvas are the heat map at the canvas's width, and later the JPEG. */
    struct decode_cost canvas = image_estimate_decode(request->file, (struct resolution){0});
    return canvas.peak_bytes + 2 * canvas.full_pixel_count;
}
