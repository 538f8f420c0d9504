/*
 * JPEG, through libjpeg-turbo's libjpeg interface: unlike TurboJPEG's, it tells a warning about
 * lost pixels from the harmless ones that many cameras cause with every frame.
 */
#include "vision/codecs/codecs.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>
/* Its codes depend on the version that jpeglib.h defines. */
#include <jerror.h>

/* Real files have about ten. Each is a pass over the whole image. */
enum { MAX_SCANS = 200 };

struct reader {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf error_jump;
    const struct decode_job *job;
    image *rgb_image;
    GError **error;
};

static void on_error(j_common_ptr jpeg)
{
    struct reader *reader = (struct reader *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    fail(reader->error, ERROR_INVALID_ARGUMENT,
         "the JPEG is truncated or damaged (%s); send the whole file", message);
    longjmp(reader->error_jump, 1);
}

static void reject_filler(struct reader *reader)
{
    fail(
        reader->error, ERROR_INVALID_ARGUMENT,
        "the JPEG is truncated or damaged (filler replaces part of its data); send the whole file");
    longjmp(reader->error_jump, 1);
}

/* The length of the longest run of one byte value in the entropy-coded segment before `end`. */
static int find_longest_run(const guint8 *file_start, const guint8 *end)
{
    int longest = 0, length = 1;
    for (const guint8 *byte = end - 1; byte > file_start; byte--) {
        bool is_marker = byte[-1] == 0xFF && byte[0] != 0;
        if (is_marker)
            break;
        length = byte[-1] == byte[0] ? length + 1 : 1;
        longest = MAX(longest, length);
    }
    return longest;
}

/*
 * An interrupted write leaves a range of zeros or other filler, which is valid Huffman data. It
 * decodes to more blocks than the data that it replaced, so the segment ends with bytes unread.
 * Either sign alone is harmless: cameras pad segments, and a flat region can encode as a run.
 */
static void reject_filled_segment(struct reader *reader, const guint8 *read_end, gsize unread_count)
{
    enum { MIN_UNREAD_BYTES = 4, MIN_RUN_BYTES = 16 }; /* libjpeg reads up to 8 bytes ahead */
    if (unread_count >= MIN_UNREAD_BYTES &&
        find_longest_run(reader->job->data, read_end) >= MIN_RUN_BYTES)
        reject_filler(reader);
}

/* NULL once libjpeg has reached the end, and reads an end marker from a buffer of its own. */
static const guint8 *get_read_position(const struct reader *reader)
{
    const guint8 *position = reader->jpeg.src->next_input_byte;
    return (guintptr)position - (guintptr)reader->job->data <= reader->job->size ? position : NULL;
}

/*
 * Filler may happen to leave nothing unread. But unless the all-zero code means "end of block", as
 * it can in optimized tables, zeros decode to equal nonzero coefficients, which no image has.
 */
static bool ends_with_decoded_zeros(struct reader *reader, const guint8 *read_end)
{
    static const guint8 zeros[32];
    j_decompress_ptr jpeg = &reader->jpeg;
    const JHUFF_TBL *luma_codes = jpeg->ac_huff_tbl_ptrs[0];
    if (jpeg->arith_code || jpeg_has_multiple_scans(jpeg) || !luma_codes ||
        luma_codes->huffval[0] == 0)
        return false;
    return read_end - reader->job->data > (gssize)sizeof zeros &&
           memcmp(read_end - sizeof zeros, zeros, sizeof zeros) == 0;
}

/* Decoding stops after the last row, without looking for the marker that ends the last segment. */
static void check_last_segment(struct reader *reader)
{
    enum { MARKER_BYTES = 2 };
    const guint8 *position = get_read_position(reader);
    const guint8 *file_end = reader->job->data + reader->job->size;
    if (ends_with_decoded_zeros(reader, (position ? position : file_end) - MARKER_BYTES))
        reject_filler(reader);
    if (!position || reader->jpeg.unread_marker || jpeg_input_complete(&reader->jpeg))
        return;
    const guint8 *end = position;
    while (end < file_end && (end[0] != 0xFF || (end + 1 < file_end && end[1] == 0)))
        end++;
    reject_filled_segment(reader, position, (gsize)(end - position));
}

/* libjpeg has skipped unread bytes up to a marker, after a restart interval or a scan. */
static void check_skipped_bytes(struct reader *reader)
{
    const guint8 *position = get_read_position(reader);
    gsize skipped_count = (gsize)reader->errors.msg_parm.i[0];
    if (position && reader->jpeg.input_scan_number > 0 &&
        skipped_count < (gsize)(position - reader->job->data))
        reject_filled_segment(reader, position - skipped_count, skipped_count);
}

static void on_message(j_common_ptr common, int level)
{
    j_decompress_ptr jpeg = (j_decompress_ptr)common;
    int code = jpeg->err->msg_code;
    bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                       code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    /* A lone scan that runs out of data has its own warning; this may be a missing end marker. */
    if (code == JWRN_JPEG_EOF && jpeg->output_scan_number > 0)
        is_harmless = !jpeg_has_multiple_scans(jpeg) && !jpeg->arith_code;
    if (code == JWRN_EXTRANEOUS_DATA)
        check_skipped_bytes((struct reader *)common);
    if (level < 0 && !is_harmless)
        on_error(common);
}

static void on_progress(j_common_ptr jpeg)
{
    struct reader *reader = (struct reader *)jpeg;
    if (reader->jpeg.input_scan_number > MAX_SCANS) {
        fail(reader->error, ERROR_TOO_LARGE, "the JPEG has more than %d scans", MAX_SCANS);
        longjmp(reader->error_jump, 1);
    }
}

static unsigned choose_scale_denominator(int width, int height, struct resolution needed)
{
    int divisor = needed.long_side || needed.short_side ? 8 : 1;
    while (divisor > 1 && (MAX(width, height) < needed.long_side * divisor ||
                           MIN(width, height) < needed.short_side * divisor ||
                           needed.fraction * (float)divisor > 1))
        divisor /= 2;
    return (unsigned)divisor;
}

static void read_rows(j_decompress_ptr jpeg, image *rgb_image)
{
    JSAMPARRAY cmyk_row = NULL;
    if (jpeg->out_color_space == JCS_CMYK)
        cmyk_row =
            jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, jpeg->output_width * 4, 1);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = rgb_image->pixels + (gsize)jpeg->output_scanline * rgb_image->width * 3;
        jpeg_read_scanlines(jpeg, cmyk_row ? cmyk_row : &row, 1);
        /* CMYK files hold inks inverted, as Photoshop writes them. */
        for (gsize i = 0; cmyk_row && i < (gsize)rgb_image->width * 3; i++)
            row[i] = (JSAMPLE)((cmyk_row[0][i / 3 * 4 + i % 3] * cmyk_row[0][i / 3 * 4 + 3] + 127) /
                               255);
    }
}

static struct decode_plan create_plan(j_decompress_ptr jpeg)
{
    struct decode_plan plan = {jpeg->image_width, jpeg->image_height,
                               .output_pixel_count =
                                   (gint64)jpeg->output_width * jpeg->output_height};
    /* With several scans, libjpeg keeps every coefficient of the full-size image. */
    for (int c = 0; c < jpeg->num_components && jpeg_has_multiple_scans(jpeg); c++) {
        const jpeg_component_info *component = &jpeg->comp_info[c];
        plan.working_bytes +=
            (gint64)sizeof(JBLOCK) * component->width_in_blocks * component->height_in_blocks;
    }
    return plan;
}

static bool read_image(struct reader *reader, struct decode_job *job)
{
    j_decompress_ptr jpeg = &reader->jpeg;
    if (setjmp(reader->error_jump))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg_mem_src(jpeg, job->data, job->size);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, G_MAXUINT16);
    jpeg_read_header(jpeg, TRUE);

    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker && !job->orientation;
         marker = marker->next)
        job->orientation = parse_exif_orientation(marker->data, marker->data_length);

    jpeg->out_color_space = jpeg->num_components == 4 ? JCS_CMYK : JCS_RGB;
    jpeg->scale_num = 1;
    jpeg->scale_denom =
        choose_scale_denominator((int)jpeg->image_width, (int)jpeg->image_height, job->needed);
    jpeg_calc_output_dimensions(jpeg);
    if (!begin_decoding(job, create_plan(jpeg), reader->error))
        return false;
    jpeg_start_decompress(jpeg);
    reader->rgb_image = image_new((int)jpeg->output_width, (int)jpeg->output_height);
    reader->rgb_image->full_width = (int)jpeg->image_width;
    reader->rgb_image->full_height = (int)jpeg->image_height;
    read_rows(jpeg, reader->rgb_image);
    check_last_segment(reader);
    return true;
}

image *decode_jpeg(struct decode_job *job, GError **error)
{
    struct reader reader = {.progress.progress_monitor = on_progress, .job = job, .error = error};
    reader.jpeg.err = jpeg_std_error(&reader.errors);
    reader.errors.error_exit = on_error;
    reader.errors.emit_message = on_message;
    if (!read_image(&reader, job))
        g_clear_pointer(&reader.rgb_image, image_free);
    jpeg_destroy_decompress(&reader.jpeg);
    return reader.rgb_image;
}
