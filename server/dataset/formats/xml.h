/* Helpers over libxml2 for the Pascal VOC and CVAT readers. Private to dataset/formats/. */
#pragma once

#include "dataset/annotation.h"

#include <libxml/tree.h>

/* These accept a NULL node. */
bool xml_is_element(const xmlNode *node, const char *name);
const xmlNode *xml_find_child(const xmlNode *parent, const char *name);
/* The attribute, or else the child's text, with that name; trimmed, and empty if there is neither.
 */
char *xml_get_field(const xmlNode *node, const char *name);
/* 0 if the field is not a number. */
float xml_get_number(const xmlNode *node, const char *name);
/* 0 if the field is absent, and NaN if it is not a number. */
float xml_get_angle(const xmlNode *node, const char *name);
int xml_get_dimension(const xmlNode *node, const char *name);
/* Fails unless each of the space-separated fields is a number. Fills `values` in that order. */
bool xml_get_numbers(const xmlNode *node, const char *names, float *values, GError **error);
int xml_get_line(const xmlNode *node);

/* `root` is <annotation>. */
void read_voc_document(import_state *state, struct file *file, const xmlNode *root);
/* `root` is <annotations>. Returns false if it has neither images nor tracks. */
bool read_cvat_document(import_state *state, struct file *file, const xmlNode *root);
