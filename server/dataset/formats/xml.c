#include "dataset/formats/xml.h"

#include "dataset/formats/formats.h"

#include <libxml/parser.h>
#include <math.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlParserCtxt, xmlFreeParserCtxt)

bool xml_is_element(const xmlNode *node, const char *name)
{
    return node && node->type == XML_ELEMENT_NODE && g_str_equal(node->name, name);
}

const xmlNode *xml_find_child(const xmlNode *parent, const char *name)
{
    const xmlNode *node = parent ? parent->children : NULL;
    while (node && !xml_is_element(node, name))
        node = node->next;
    return node;
}

char *xml_get_field(const xmlNode *node, const char *name)
{
    xmlChar *value = node ? xmlGetProp(node, (const xmlChar *)name) : NULL;
    if (!value)
        value = xmlNodeGetContent(xml_find_child(node, name));
    char *text = g_strstrip(g_strdup(value ? (char *)value : ""));
    xmlFree(value);
    return text;
}

bool xml_get_numbers(const xmlNode *node, const char *names, float *values, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(names, " ", -1);
    for (int i = 0; fields[i]; i++) {
        g_autofree char *text = xml_get_field(node, fields[i]);
        g_autoptr(GArray) numbers = parse_numbers(text, "", error);
        if (!numbers)
            return false;
        if (!numbers->len)
            return fail(error, ERROR_INVALID_ARGUMENT, "the shape has no %s", fields[i]);
        values[i] = g_array_index(numbers, float, 0);
    }
    return true;
}

float xml_get_number(const xmlNode *node, const char *name)
{
    float value = 0;
    xml_get_numbers(node, name, &value, NULL);
    return value;
}

float xml_get_angle(const xmlNode *node, const char *name)
{
    g_autofree char *text = xml_get_field(node, name);
    float degrees = 0;
    return !*text || xml_get_numbers(node, name, &degrees, NULL) ? degrees : NAN;
}

int xml_get_dimension(const xmlNode *node, const char *name)
{
    return (int)fmaxf(xml_get_number(node, name), 0);
}

int xml_get_line(const xmlNode *node)
{
    return (int)xmlGetLineNo(node);
}

static void record_syntax_error(struct file *file, const xmlError *syntax_error)
{
    bool has_message = syntax_error && syntax_error->message;
    g_autofree char *reason =
        g_strchomp(g_strdup(has_message ? syntax_error->message : "it is empty"));
    fail(&file->error, ERROR_INVALID_ARGUMENT, "it is not well-formed XML: %s", reason);
    file->error_line = syntax_error ? syntax_error->line : 0;
}

void read_xml_files(import_state *state)
{
    for (guint i = 0; i < state->files->len; i++) {
        struct file *file = get_file(state, i);
        if (!is_unread(file, FILE_XML))
            continue;
        g_autoptr(xmlParserCtxt) parser = xmlNewParserCtxt();
        g_autoptr(xmlDoc) document =
            xmlCtxtReadMemory(parser, file->text, (int)file->size, NULL, NULL,
                              XML_PARSE_NONET | XML_PARSE_NO_XXE | XML_PARSE_NOERROR |
                                  XML_PARSE_NOWARNING | XML_PARSE_BIG_LINES);
        const xmlNode *root = xmlDocGetRootElement(document);
        if (!root) {
            record_syntax_error(file, xmlCtxtGetLastError(parser));
            add_unparsed_annotation(state, file, FORMAT_VOC, file->error_line, file->error);
        } else if (xml_is_element(root, "annotation")) {
            read_voc_document(state, file, root);
            finish_file(file);
        } else if (xml_is_element(root, "annotations") && read_cvat_document(state, file, root)) {
            finish_file(file);
        }
    }
}
