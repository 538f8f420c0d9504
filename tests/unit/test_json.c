#include "base/json.h"

#include "unit.h"

TEST(an_integer_is_exact_and_a_real_is_clamped)
{
    json_auto_t *object =
        json_loads("{\"exact\": 9007199254740993, \"real\": -2.9, \"high\": 1e300,"
                   " \"low\": -1e300}",
                   0, NULL);
    assert_int_equal(json_get_integer(object, "exact"), 9007199254740993);
    assert_int_equal(json_get_integer(object, "real"), -2);
    assert_int_equal(json_get_integer(object, "high"), G_MAXINT64);
    assert_int_equal(json_get_integer(object, "low"), G_MININT64);
    assert_int_equal(json_get_integer(object, "absent"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_integer_is_exact_and_a_real_is_clamped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
