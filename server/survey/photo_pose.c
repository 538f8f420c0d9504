/* The position and the focal length are in EXIF; the height and the gimbal's angles, in XMP. */
#include "survey/pose.h"

#include <libexif/exif-data.h>
#include <libxml/parser.h>
#include <math.h>

#define LITERAL(text) text, sizeof(text) - 1

struct camera_pose pose_get_unknown(void)
{
    return (struct camera_pose){{NAN, NAN}, NAN, NAN, NAN, NAN, NAN};
}

bool pose_has_position(const struct camera_pose *pose)
{
    struct geo_point point = pose->position;
    return fabs(point.latitude) <= 90 && fabs(point.longitude) <= 180 &&
           (point.latitude != 0 || point.longitude != 0);
}

/* The start of the TIFF structure that holds the EXIF tags, or NULL. */
static const char *find_exif(const char *data, gsize size)
{
    if (size < 8 || memcmp(data, "II*\0", 4) == 0 || memcmp(data, "MM\0*", 4) == 0)
        return size < 8 ? NULL : data;
    /* In a JPEG the TIFF header follows a marker; in PNG and WebP, a chunk's name. */
    const char *little_endian = memmem(data, size, LITERAL("II*\0\x08\0\0\0"));
    const char *big_endian = memmem(data, little_endian ? (gsize)(little_endian - data) : size,
                                    LITERAL("MM\0*\0\0\0\x08"));
    return big_endian ? big_endian : little_endian;
}

/* NAN unless the entry has a rational at `index`. */
static double read_rational(const ExifEntry *entry, ExifByteOrder order, gsize index)
{
    enum { RATIONAL_BYTES = 8 };
    if (!entry || entry->format != EXIF_FORMAT_RATIONAL ||
        entry->size < (index + 1) * RATIONAL_BYTES)
        return NAN;
    ExifRational value = exif_get_rational(entry->data + index * RATIONAL_BYTES, order);
    return value.denominator ? (double)value.numerator / value.denominator : NAN;
}

/* The tag before `tag` holds its hemisphere. */
static double read_coordinate(ExifData *exif, int tag, char negative_hemisphere)
{
    ExifByteOrder order = exif_data_get_byte_order(exif);
    /* NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): libexif's GPS tags are macros */
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_GPS], (ExifTag)tag);
    const ExifEntry *hemisphere =
        exif_content_get_entry(exif->ifd[EXIF_IFD_GPS], (ExifTag)(tag - 1));
    /* NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange) */
    if (!hemisphere || !hemisphere->size)
        return NAN;
    double degrees = read_rational(entry, order, 0) + read_rational(entry, order, 1) / 60 +
                     read_rational(entry, order, 2) / 3600;
    return g_ascii_toupper((char)hemisphere->data[0]) == negative_hemisphere ? -degrees : degrees;
}

static double read_focal_length(ExifData *exif)
{
    ExifByteOrder order = exif_data_get_byte_order(exif);
    const ExifEntry *entry = exif_data_get_entry(exif, EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM);
    if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < sizeof(ExifShort))
        return NAN;
    double zoom = read_rational(exif_data_get_entry(exif, EXIF_TAG_DIGITAL_ZOOM_RATIO), order, 0);
    double length = exif_get_short(entry->data, order);
    return length > 0 ? length * fmax(zoom, 1) : NAN;
}

static void read_exif(struct camera_pose *pose, const char *data, gsize size)
{
    enum { MAX_EXIF_BYTES = 1 << 16 }; /* libexif reads no further */
    const char *start = find_exif(data, size);
    if (!start)
        return;
    g_autoptr(GString) block = g_string_new_len(LITERAL("Exif\0\0"));
    g_string_append_len(block, start, MIN(data + size - start, MAX_EXIF_BYTES));
    ExifData *exif = exif_data_new_from_data((const guint8 *)block->str, (guint)block->len);
    pose->position.latitude = read_coordinate(exif, EXIF_TAG_GPS_LATITUDE, 'S');
    pose->position.longitude = read_coordinate(exif, EXIF_TAG_GPS_LONGITUDE, 'W');
    pose->focal_length_mm = read_focal_length(exif);
    exif_data_unref(exif);
}

/* `node` is an element or an attribute; XMP allows a property to be either. */
static void read_xmp_property(struct camera_pose *pose, const xmlNode *node)
{
    const struct {
        const char *name;
        double *value;
    } properties[] = {{"RelativeAltitude", &pose->height_meters},
                      {"GimbalYawDegree", &pose->yaw},
                      {"GimbalPitchDegree", &pose->pitch},
                      {"GimbalRollDegree", &pose->roll}};
    for (gsize i = 0; i < G_N_ELEMENTS(properties); i++) {
        /* With an undeclared namespace, the name keeps its prefix. */
        if (!g_str_has_suffix((const char *)node->name, properties[i].name))
            continue;
        char *text = (char *)xmlNodeGetContent(node), *end = NULL;
        double value = text ? g_ascii_strtod(text, &end) : NAN;
        if (end != text && isfinite(value))
            *properties[i].value = value;
        xmlFree(text);
    }
}

/* libxml2 limits the depth of the recursion. */
static void read_xmp_elements(struct camera_pose *pose, const xmlNode *node)
{
    for (; node; node = node->next) {
        if (node->type != XML_ELEMENT_NODE)
            continue;
        read_xmp_property(pose, node);
        for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next)
            read_xmp_property(pose, (const xmlNode *)attribute);
        read_xmp_elements(pose, node->children);
    }
}

/* XMP is designed to be found by scanning a file of any format. */
static void read_xmp(struct camera_pose *pose, const char *data, gsize size)
{
    enum { MAX_XMP_BYTES = 1 << 20 };
    static const char end_tag[] = "</rdf:RDF>";
    const char *start = memmem(data, size, LITERAL("<rdf:RDF"));
    const char *end =
        start ? memmem(start, MIN(data + size - start, MAX_XMP_BYTES), LITERAL(end_tag)) : NULL;
    if (!end)
        return;
    xmlDoc *document = xmlReadMemory(start, (int)(end - start + strlen(end_tag)), NULL, "UTF-8",
                                     XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    read_xmp_elements(pose, xmlDocGetRootElement(document));
    xmlFreeDoc(document);
}

struct camera_pose pose_read_from_photo(GBytes *file)
{
    struct camera_pose pose = pose_get_unknown();
    gsize size;
    const char *data = g_bytes_get_data(file, &size);
    read_exif(&pose, data, size);
    if (pose_has_position(&pose))
        read_xmp(&pose, data, size);
    return pose;
}
