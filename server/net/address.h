/* The address policy: which addresses a user's URL may reach. Stateless, with no network access. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>

/* IPv4 is held in its IPv6 form, ::ffff:a.b.c.d. */
struct subnet {
    struct in6_addr address;
    int prefix;
};

/* "10.0.0.0/8", "fd00::/8", or a single address. */
bool subnet_parse(const char *text, struct subnet *subnet, GError **error);

struct in6_addr address_from_sockaddr(const struct sockaddr *socket_address);
bool address_is_loopback(struct in6_addr address);

/* Public addresses, and any in the `allowed` subnets. */
bool address_is_permitted(struct in6_addr address, const struct subnet *allowed, gsize count);

/* Sets *error to the rejection of an address that is not permitted, and returns false. */
bool address_fail_not_permitted(GError **error);
