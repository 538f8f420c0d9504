/*
 * The scores of one model on one set of images. An undefined score, such as a rate over no images,
 * is NAN here and null in JSON. A group whose `is_set` is false is absent from the JSON.
 */
#pragma once

#include "base/json.h"

/* A precision-recall curve has a point at every 0.02 of recall. */
enum { PR_CURVE_POINTS = 51 };

enum box_size { BOX_SIZE_ALL, BOX_SIZE_SMALL, BOX_SIZE_MEDIUM, BOX_SIZE_LARGE, BOX_SIZE_COUNT };

/* COCO's scores. All but `ap50` are means over IoU thresholds from 0.5 to 0.95. */
struct box_scores {
    double average_precision[BOX_SIZE_COUNT], average_recall[BOX_SIZE_COUNT];
    double ap50;
};

struct class_metrics {
    bool has_curve; /* false if the class has no ground truth */
    double curve[PR_CURVE_POINTS];
    struct box_scores boxes;
};

typedef struct metrics {
    guint image_count;
    GStrv classes;
    struct class_metrics *by_class;
    bool has_curves;

    struct {
        bool is_set;
        struct box_scores mean; /* over the classes */
        double best_min_score;  /* the threshold with the best F1 at an IoU of 0.5 */
    } boxes;

    struct {
        bool is_set;
        double iou, miou; /* means over the classes, without and with the background */
        double accuracy;
    } pixels;

    /* Whole-image labels. The rates take the positive classes together, against the rest. */
    struct {
        bool is_set;
        double accuracy, detection_rate, false_alarm_rate, precision, f1;
        struct confusion *confusion;
        double top3; /* NAN, and absent, for a detector */
    } labels;

    struct {
        bool is_set;
        double log_loss, error;
        double best_temperature; /* NAN, and absent, unless two classes occur */
    } calibration;

    struct {
        bool is_set;
        double content_error, style_error, error;
    } style;
} metrics;

/* Every score starts as NAN. It copies `classes`, which may be NULL. */
metrics *metrics_new(char *const *classes, guint image_count);
void metrics_free(metrics *scores);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(metrics, metrics_free)

json_t *metrics_to_json(const metrics *scores);

/* Reads the overall scores, and those of each class, but not the curves or the confusion matrix. */
metrics *metrics_from_json(const json_t *json);
