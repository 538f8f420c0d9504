/* The MJPEG scanner must find the same frame however the network splits the data. */
#include "net/mjpeg.h"
#include "unit.h"

#define THUMBNAIL "\xFF\xD8\xFF\xDA\x00\x02\x11\xFF\xD9"
#define FRAME_START "\xFF\xD8\xFF\xE1\x00\x0B" THUMBNAIL "\xFF\xDA\x00\x03\x01"
/* Its scan has a stuffed byte, a restart marker and fill bytes. */
#define FRAME FRAME_START "\x12\xFF\x00\x34\xFF\xD0\x56\xFF\xFF\xFF\xD9"

TEST(test_the_first_complete_frame_is_found_at_any_split)
{
    static const guint8 body[] = "\x77\xFF\xD9--a\r\n\r\n" FRAME_START "\x99\r\n--a\r\n\r\n" FRAME
                                 "\r\n--a\r\n\r\n" FRAME_START;
    g_autoptr(GRand) generator = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 500; trial++) {
        g_autoptr(GByteArray) buffer = g_byte_array_new();
        struct mjpeg_scanner scanner = {0};
        guint offset = 0;
        do {
            guint size = (guint)g_rand_int_range(generator, 1, 2 + trial / 4);
            size = MIN(size, sizeof body - offset);
            assert_true(size > 0);
            g_byte_array_append(buffer, body + offset, size);
            offset += size;
        } while (!mjpeg_extract_frame(&scanner, buffer));
        assert_int_equal(buffer->len, sizeof FRAME - 1);
        assert_memory_equal(buffer->data, FRAME, buffer->len);
    }
}

TEST(test_data_without_a_frame_is_not_buffered)
{
    static const guint8 zeros[1000];
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    struct mjpeg_scanner scanner = {0};
    for (int i = 0; i < 10; i++) {
        assert_false(
            mjpeg_extract_frame(&scanner, g_byte_array_append(buffer, zeros, sizeof zeros)));
        assert_true(buffer->len <= 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_first_complete_frame_is_found_at_any_split),
        cmocka_unit_test(test_data_without_a_frame_is_not_buffered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
