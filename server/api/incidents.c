/* The routes of incidents: alerts grouped into fires. */
#include "store/incidents.h"

#include "api/resources.h"

static bool list_incidents(request *r, GError **error)
{
    struct incident_filter filter = {
        .state = get_string_parameter(r, "state"),
        .alert_id = get_integer_parameter(r, "alert"),
    };
    g_autoptr(record_list) list = store_list_incidents(get_store(r), filter, get_page(r), error);
    if (g_str_equal(get_string_parameter(r, "format"), "json"))
        return reply_page(r, g_steal_pointer(&list));
    json_auto_t *page = convert_page_to_json(list, error);
    if (!page)
        return false;
    json_auto_t *collection = incident_page_to_geojson(page);
    return reply_bytes(r, "application/geo+json", json_to_bytes(collection));
}

static bool get_incident(request *r, GError **error)
{
    return reply_json(r, 200,
                      store_get_incident(get_store(r), get_integer_parameter(r, "id"), error));
}

const struct route incident_routes[] = {
    {"listIncidents", list_incidents, .access = ACCESS_OPERATOR},
    {"getIncident", get_incident, .access = ACCESS_OPERATOR},
    {0},
};
