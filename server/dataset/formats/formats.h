/*
 * The readers of label formats. Each parses the files that it recognizes into annotations, and does
 * nothing if the archive has none. Private to dataset/.
 */
#pragma once

#include "dataset/annotation.h"

/* Ultralytics' data.yaml: class names, splits and the keypoint shape. */
bool read_yolo_configs(import_state *state, GError **error);
/* classes.txt, obj.names, labelmap.txt and the like. */
bool read_class_lists(import_state *state, GError **error);
/* Adds `names` as the classes with ids from 0. Fails if another list gave them other ids. */
bool declare_classes(import_state *state, struct file *list, char *const *names, GError **error);

void read_yolo(import_state *state);
void read_tables(import_state *state);
/* Pascal VOC and CVAT. */
void read_xml_files(import_state *state);
void read_labelme(import_state *state);
void read_coco(import_state *state);
void read_label_studio(import_state *state);
void read_masks(import_state *state);

/* Labels images by their directories. It runs last, as it depends on the located classes. */
bool read_class_directories(import_state *state, GError **error);

/* Whether a text file starts like YOLO labels. Image lists and notes share the extension. */
bool looks_like_yolo_labels(const struct file *file);

/* Adds an array of regions, as Label Studio's JSON-MIN and CSV exports write them. */
void add_label_studio_regions(import_state *state, struct annotation *annotation,
                              const json_t *regions);
/* The path in a URL that Label Studio serves an image at. Other text is returned unchanged. */
char *get_label_studio_image_path(const char *url);
