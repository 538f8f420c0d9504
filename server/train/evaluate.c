#include "train/evaluate.h"

#include "base/names.h"
#include "base/parallel.h"
#include "eval/coco.h"
#include "eval/confusion.h"
#include "eval/temperature.h"
#include "models/architecture.h"
#include "models/stylize.h"

#include <math.h>

/* Low enough to trace the whole precision-recall curve. */
static const float EVALUATION_MIN_SCORE = 0.001F;

typedef struct eval_accumulator {
    struct evaluation job;
    guint item_count;
    int label_count;
    guint done_count; /* atomic */

    GMutex lock; /* guards the next two lines */
    confusion *label_counts, *pixel_counts;
    guint top3_count;

    /* By item, so that sums over them do not depend on the order of the threads. */
    float *probabilities; /* [item_count,label_count] */
    int *labels;
    GArray **detections;
} eval_accumulator;

static eval_accumulator create_accumulator(struct evaluation job, int label_count, int row_count)
{
    guint count = job.dataset->items->len;
    return (eval_accumulator){.job = job,
                              .item_count = count,
                              .label_counts = confusion_new(row_count),
                              .label_count = label_count,
                              .pixel_counts = confusion_new(1 + job.model->config->mask_count),
                              .probabilities = g_new0(float, (gsize)count *label_count),
                              .labels = g_new0(int, count),
                              .detections = g_new0(GArray *, count)};
}

static void clear_accumulator(eval_accumulator *sums)
{
    for (guint i = 0; i < sums->item_count; i++)
        g_clear_pointer(&sums->detections[i], g_array_unref);
    g_free((void *)sums->detections);
    g_free(sums->labels);
    g_free(sums->probabilities);
    g_free(sums->pixel_counts);
    g_free(sums->label_counts);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(eval_accumulator, clear_accumulator)

static bool report_item_done(eval_accumulator *sums, GError **error)
{
    guint done_count = (guint)g_atomic_int_add(&sums->done_count, 1) + 1;
    return sums->job.on_progress(sums->job.context, done_count, sums->item_count, error);
}

static void score_probabilities(metrics *scores, const eval_accumulator *sums)
{
    score_calibration(scores, (struct class_probabilities){sums->probabilities, sums->labels,
                                                           sums->item_count, sums->label_count,
                                                           sums->job.model->config->temperature});
}

static bool classify_item(void *context, guint index, GError **error)
{
    eval_accumulator *sums = context;
    const model *m = sums->job.model;
    const struct dataset_item *item = training_dataset_get_item(sums->job.dataset, index);
    g_autoptr(image) decoded = training_dataset_decode_image(
        sums->job.dataset, item, classify_get_resolution(m->config), error);
    float *probabilities = sums->probabilities + (gsize)index * m->config->class_count;
    if (!decoded || !model_classify(m, decoded, probabilities, error))
        return false;

    int label = item->sample.label, rank = label == NO_LABEL ? G_MAXINT : 0;
    for (int class = 0; label != NO_LABEL && class < m->config->class_count; class++)
        rank += probabilities[class] > probabilities[label];
    sums->labels[index] = label;
    if (sums->job.errors)
        error_list_add_classification(sums->job.errors, index, probabilities);
    int row = label == NO_LABEL ? m->config->class_count : label;
    g_mutex_lock(&sums->lock);
    ++*confusion_cell(sums->label_counts, row, classify_get_argmax(m->config, probabilities));
    sums->top3_count += rank < 3;
    g_mutex_unlock(&sums->lock);
    return report_item_done(sums, error);
}

static metrics *evaluate_classifier(struct evaluation job, GError **error)
{
    const model_config *config = job.model->config;
    /* A starting model may lack some of the data's classes. They share one extra, negative row. */
    int row_count = config->class_count;
    for (guint i = 0; i < job.dataset->items->len; i++)
        if (training_dataset_get_item(job.dataset, i)->sample.label == NO_LABEL)
            row_count = config->class_count + 1;
    g_auto(eval_accumulator) sums = create_accumulator(job, config->class_count, row_count);
    if (!parallel_for(sums.item_count, classify_item, &sums, error))
        return NULL;

    metrics *scores = metrics_new(config->classes, sums.item_count);
    bool is_positive[MAX_CLASSES + 1] = {0};
    g_autofree bool *is_member = g_new0(bool, sums.item_count);
    g_autofree float *column = g_new0(float, sums.item_count);
    for (int class = 0; class < config->class_count; class++) {
        is_positive[class] = names_find(job.config->positive_classes, config->classes[class]) >= 0;
        for (gsize i = 0; i < sums.item_count; i++) {
            is_member[i] = sums.labels[i] == class;
            column[i] = sums.probabilities[i * config->class_count + class];
        }
        score_class_curve(&scores->by_class[class], column, is_member, sums.item_count);
    }
    scores->has_curves = true;
    score_labels(scores, sums.label_counts, is_positive);
    scores->labels.top3 = (double)sums.top3_count / sums.item_count;
    score_probabilities(scores, &sums);
    return scores;
}

/* A class counts as background unless the model can segment it and the dataset labels it. */
static void count_pixels(eval_accumulator *sums, const struct dataset_item *item,
                         const mask *ground_truth, const mask *predicted)
{
    const model_config *config = sums->job.model->config;
    int channels[256] = {0}; /* by mask value */
    for (int class = 0; class < config->class_count; class++)
        if (item->class_map->is_class_labeled[class])
            channels[class + 1] = config->mask_channel[class];
    for (gsize i = 0; i < (gsize)ground_truth->width * ground_truth->height; i++)
        if (ground_truth->values[i] != MASK_UNKNOWN)
            ++*confusion_cell(sums->pixel_counts, channels[ground_truth->values[i]],
                              channels[predicted->values[i]]);
}

static bool detect_item(void *context, guint index, GError **error)
{
    eval_accumulator *sums = context;
    const model *m = sums->job.model;
    const training_dataset *dataset = sums->job.dataset;
    const struct dataset_item *item = training_dataset_get_item(dataset, index);
    struct detect_options options = detect_get_default_options(m->config);
    options.min_score = item->sample.boxes ? EVALUATION_MIN_SCORE : 1;
    options.joint = sums->job.config->uses_joint_nms;
    options.masks = item->sample.mask || item->background;
    options.background = item->background;
    if (item->background) /* a crop of a frame, at the frame's scale */
        options.size = item->sample.width;

    g_autoptr(image) decoded =
        training_dataset_decode_image(dataset, item, detect_get_resolution(options), error);
    g_autoptr(detection_result) result = decoded ? model_detect(m, decoded, options, error) : NULL;
    if (!result)
        return false;
    g_autoptr(mask) ground_truth =
        result->mask ? training_dataset_decode_mask(dataset, item, error) : NULL;
    if (result->mask && !ground_truth)
        return false;

    sums->labels[index] = item->image_label;
    sums->probabilities[2 * index + IMAGE_NEGATIVE] = 1 - result->image_score;
    sums->probabilities[2 * index + IMAGE_POSITIVE] = result->image_score;
    sums->detections[index] = g_array_ref(result->detections);
    if (sums->job.errors)
        error_list_add_detection(sums->job.errors, index, result, ground_truth);
    g_mutex_lock(&sums->lock);
    if (item->image_label != IMAGE_UNLABELED)
        ++*confusion_cell(sums->label_counts, item->image_label, result->image_score >= 0.5F);
    if (ground_truth)
        count_pixels(sums, item, ground_truth, result->mask);
    g_mutex_unlock(&sums->lock);
    return report_item_done(sums, error);
}

static metrics *evaluate_detector(struct evaluation job, GError **error)
{
    g_auto(eval_accumulator) sums = create_accumulator(job, 2, 2);
    if (!parallel_for(sums.item_count, detect_item, &sums, error))
        return NULL;

    g_autoptr(GArray) boxed_images = g_array_new(FALSE, FALSE, sizeof(struct coco_image));
    for (guint i = 0; i < sums.item_count; i++) {
        const struct dataset_item *item = training_dataset_get_item(job.dataset, i);
        struct coco_image entry = {item->sample.boxes, sums.detections[i],
                                   item->class_map->is_class_labeled};
        if (item->sample.boxes)
            g_array_append_val(boxed_images, entry);
    }
    metrics *scores = metrics_new(job.model->config->classes, sums.item_count);
    if (boxed_images->len && job.model->config->has_boxes)
        score_boxes(scores, (struct coco_image *)boxed_images->data, boxed_images->len);
    if (confusion_get_total(sums.pixel_counts))
        score_pixels(scores, sums.pixel_counts);
    if (confusion_get_total(sums.label_counts))
        score_labels(scores, sums.label_counts,
                     (bool[]){[IMAGE_NEGATIVE] = false, [IMAGE_POSITIVE] = true});
    score_probabilities(scores, &sums);
    return scores;
}

/* Adds the losses of pair `index` to the means in scores->style. */
static bool add_style_pair(struct evaluation job, const network *net, guint index, metrics *scores,
                           GError **error)
{
    const model_config *config = job.model->config;
    struct resolution needed = config->architecture->get_resolution(config);
    const struct dataset_item *content_item =
        training_dataset_get_spread_item(job.dataset, index, scores->image_count);
    const struct dataset_item *style_item =
        training_dataset_get_item(job.style_images, index % job.style_images->items->len);
    g_autoptr(image) content_image =
        training_dataset_decode_image(job.dataset, content_item, needed, error);
    if (!content_image)
        return false;
    g_autoptr(image) style_image =
        training_dataset_decode_image(job.style_images, style_item, needed, error);
    if (!style_image)
        return false;

    g_autoptr(scope) s = device_open_scope((struct scope_options){0});
    tensor *outputs[GRAPH_MAX_OUTPUTS];
    struct loss_inputs inputs = {
        .model_config = config,
        .loss_config = &job.config->loss,
        .net = net,
        .images = stylize_create_input(s, content_image, style_image, config->size, config->size),
        .outputs = outputs};
    network_forward(s, net, &inputs.images, (struct forward_options){.outputs = ~0U}, outputs);
    struct loss loss = config->architecture->compute_loss(s, &inputs);
    double count = scores->image_count;
    scores->style.content_error += t_item(s, loss.terms[0].value) / count;
    scores->style.style_error += t_item(s, loss.terms[1].value) / count;
    scores->style.error += t_item(s, loss.total) / count;
    return scope_check(s, error) && model_check_finite((float)scores->style.error, "images", error);
}

/* A stylizer's scores are its losses on a few pairs of a content image and a style image. */
static metrics *evaluate_stylizer(struct evaluation job, GError **error)
{
    enum { MAX_PAIRS = 24 };
    const network *net = model_get_network(job.model, error);
    if (!net)
        return NULL;
    g_autoptr(metrics) scores = metrics_new(NULL, MIN(job.dataset->items->len, MAX_PAIRS));
    scores->style.is_set = true;
    scores->style.content_error = scores->style.style_error = scores->style.error = 0;
    for (guint i = 0; i < scores->image_count; i++)
        if (!add_style_pair(job, net, i, scores, error))
            return NULL;
    return g_steal_pointer(&scores);
}

metrics *evaluate_model(struct evaluation evaluation, GError **error)
{
    static metrics *(*const evaluators[])(struct evaluation, GError **) = {
        [TASK_CLASSIFY] = evaluate_classifier,
        [TASK_DETECT] = evaluate_detector,
        [TASK_STYLIZE] = evaluate_stylizer,
    };
    return evaluators[evaluation.model->config->task](evaluation, error);
}

static double replace_nan(double score)
{
    return isnan(score) ? 0 : score;
}

double compute_fitness(const metrics *scores, const model_config *config)
{
    double accuracy = replace_nan(scores->labels.accuracy);
    if (config->task == TASK_STYLIZE)
        return -scores->style.error;
    if (config->task == TASK_CLASSIFY) {
        /* The loss breaks ties, except where it would favor epochs before any domain adaptation. */
        double loss = replace_nan(scores->calibration.log_loss);
        return accuracy - (config->has_domain_discriminator ? 0 : 1e-3 * loss);
    }
    const struct box_scores *boxes = &scores->boxes.mean;
    return replace_nan(boxes->ap50) + replace_nan(boxes->average_precision[BOX_SIZE_ALL]) +
           0.25 * replace_nan(scores->pixels.iou) + 0.05 * accuracy;
}
