/* The address policy, as a pure function: nothing here opens a socket. */
#include "net/address.h"

#include "unit.h"

static bool permits(const char *address, const char *allowed)
{
    struct subnet target, network = {0};
    assert_true(subnet_parse(address, &target, NULL));
    assert_true(!allowed || subnet_parse(allowed, &network, NULL));
    return address_is_permitted(target.address, &network, allowed ? 1 : 0);
}

TEST(only_public_addresses_are_permitted)
{
    const char *refused[] = {"127.0.0.1",       "0.0.0.0",         "10.1.2.3",      "172.16.0.0",
                             "172.31.255.255",  "192.168.0.1",     "169.254.10.20", "100.64.0.1",
                             "224.0.0.1",       "255.255.255.255", "::1",           "::",
                             "fe80::1",         "fd00::1",         "ff02::1",       "::10.0.0.1",
                             "::ffff:10.0.0.1", "64:ff9b::a00:1",  "2002:a00:1::",  "2001::a00:1"};
    const char *public[] = {"11.0.0.0", "172.15.255.255",  "172.32.0.0",    "100.128.0.0",
                            "2600::1",  "::ffff:11.0.0.1", "64:ff9b::b00:1"};
    for (gsize i = 0; i < G_N_ELEMENTS(refused); i++)
        if (permits(refused[i], NULL))
            fail_msg("%s is permitted", refused[i]);
    for (gsize i = 0; i < G_N_ELEMENTS(public); i++)
        if (!permits(public[i], NULL))
            fail_msg("%s is refused", public[i]);
}

TEST(an_allowed_network_opens_just_that_network)
{
    assert_true(permits("192.168.1.127", "192.168.1.0/25"));
    assert_false(permits("192.168.1.128", "192.168.1.0/25"));
    assert_true(permits("::ffff:192.168.1.5", "192.168.1.5"));
    assert_true(permits("fd00::7", "fd00::/8"));
    assert_false(permits("::1", "0.0.0.0/0"));
}

TEST(malformed_networks_are_refused)
{
    const char *malformed[] = {"",          "/8",     "10.0.0/8", "10.0.0.0/33",
                               "10.0.0.0/", "::/129", "camera"};
    for (gsize i = 0; i < G_N_ELEMENTS(malformed); i++)
        assert_false(subnet_parse(malformed[i], &(struct subnet){0}, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_public_addresses_are_permitted),
        cmocka_unit_test(an_allowed_network_opens_just_that_network),
        cmocka_unit_test(malformed_networks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
