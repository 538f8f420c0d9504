#include "net/address.h"

#include <arpa/inet.h>

/* IANA's special-purpose IPv4 ranges that are not globally reachable, and multicast. */
static const char *const private_ipv4[] = {
    "0.0.0.0/8",     "10.0.0.0/8",      "100.64.0.0/10",  "127.0.0.0/8",    "169.254.0.0/16",
    "172.16.0.0/12", "192.0.0.0/24",    "192.0.2.0/24",   "192.88.99.0/24", "192.168.0.0/16",
    "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
};

/* Within global unicast: Teredo and 6to4, which wrap IPv4 addresses, and documentation. */
static const char *const private_ipv6[] = {"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"};

static struct in6_addr map_ipv4(const void *four_bytes)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xFF, [11] = 0xFF}};
    memcpy(&address.s6_addr[12], four_bytes, 4);
    return address;
}

bool subnet_parse(const char *text, struct subnet *subnet, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    struct in_addr ipv4;
    guint64 bits = 0;
    if (parts[0] && inet_pton(AF_INET, g_strstrip(parts[0]), &ipv4) == 1) {
        subnet->address = map_ipv4(&ipv4);
        bits = 32;
    } else if (parts[0] && inet_pton(AF_INET6, parts[0], &subnet->address) == 1) {
        bits = 128;
    }
    guint64 prefix = bits;
    if (!bits || (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, bits, &prefix, NULL)))
        return fail(error, ERROR_INVALID_ARGUMENT, "'%s' is not a network such as 192.168.1.0/24",
                    text);
    subnet->prefix = (int)(128 - bits + prefix);
    return true;
}

static bool subnet_contains(struct subnet subnet, struct in6_addr address)
{
    for (int bit = 0; bit < subnet.prefix; bit++)
        if ((subnet.address.s6_addr[bit / 8] ^ address.s6_addr[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

static bool is_in_subnet(const char *text, struct in6_addr address)
{
    struct subnet subnet;
    return subnet_parse(text, &subnet, NULL) && subnet_contains(subnet, address);
}

static bool is_in_any_subnet(const char *const *texts, gsize count, struct in6_addr address)
{
    for (gsize i = 0; i < count; i++)
        if (is_in_subnet(texts[i], address))
            return true;
    return false;
}

struct in6_addr address_from_sockaddr(const struct sockaddr *socket_address)
{
    if (socket_address->sa_family == AF_INET)
        return map_ipv4(&((const struct sockaddr_in *)socket_address)->sin_addr);
    if (socket_address->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)socket_address)->sin6_addr;
    return in6addr_any;
}

bool address_is_loopback(struct in6_addr address)
{
    return is_in_subnet("127.0.0.0/8", address) || is_in_subnet("::1", address);
}

bool address_is_permitted(struct in6_addr address, const struct subnet *allowed, gsize count)
{
    if (is_in_subnet("64:ff9b::/96", address)) /* NAT64 */
        address = map_ipv4(&address.s6_addr[12]);
    for (gsize i = 0; i < count; i++)
        if (subnet_contains(allowed[i], address))
            return true;
    if (is_in_subnet("0.0.0.0/0", address))
        return !is_in_any_subnet(private_ipv4, G_N_ELEMENTS(private_ipv4), address);
    return is_in_subnet("2000::/3", address) &&
           !is_in_any_subnet(private_ipv6, G_N_ELEMENTS(private_ipv6), address);
}

bool address_fail_not_permitted(GError **error)
{
    return fail(error, ERROR_PERMISSION_DENIED,
                "the URL leads to an address that is not public; to allow its network, start the "
                "server with --allow-net CIDR");
}
