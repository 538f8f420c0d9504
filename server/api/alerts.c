/* The routes of alerts and events. */
#include "store/alerts.h"

#include "api/resources.h"
#include "cameras/monitor.h"
#include "store/webhooks.h"

static bool list_alerts(request *r, GError **error)
{
    const json_t *parameters = request_get_parameters(r);
    struct alert_filter filter = {.camera = get_string_parameter(r, "camera"),
                                  .state = get_string_parameter(r, "state"),
                                  .filters_by_verdict = json_object_get(parameters, "judged"),
                                  .has_verdict = json_get_boolean(parameters, "judged")};
    return reply_page(r, store_list_alerts(get_store(r), filter, get_page(r), error));
}

static bool get_alert(request *r, GError **error)
{
    return reply_json(r, 200, store_get_alert(get_store(r), get_integer_parameter(r, "id"), error));
}

static bool post_verdict(request *r, GError **error)
{
    if (request_get_role(r) != ROLE_ADMIN && json_object_get(request_get_json(r), "dataset"))
        return fail(error, ERROR_PERMISSION_DENIED,
                    "this token may not change datasets; send the verdict without 'dataset'");
    return reply_json(r, 200,
                      monitor_judge_alert(api_get_context(r)->cameras,
                                          get_integer_parameter(r, "id"), request_get_json(r),
                                          error));
}

static bool clear_verdict(request *r, GError **error)
{
    return reply_json(r, 200,
                      monitor_judge_alert(api_get_context(r)->cameras,
                                          get_integer_parameter(r, "id"), NULL, error));
}

static bool close_alert(request *r, GError **error)
{
    return reply_json(
        r, 200,
        monitor_close_alert(api_get_context(r)->cameras, get_integer_parameter(r, "id"), error));
}

static bool list_events(request *r, GError **error)
{
    return reply_page(r, store_list_events(get_store(r), get_page(r), error));
}

const struct route alert_routes[] = {
    {"listAlerts", list_alerts, .body = BODY_NONE, .access = ACCESS_OPERATOR},
    {"getAlert", get_alert, .body = BODY_NONE, .access = ACCESS_OPERATOR},
    {"judgeAlert", post_verdict, .body = BODY_JSON, .access = ACCESS_OPERATOR},
    {"listEvents", list_events, .body = BODY_NONE, .access = ACCESS_OPERATOR},
    {"clearVerdict", clear_verdict, .body = BODY_NONE, ACCESS_OPERATOR},
    {"closeAlert", close_alert, .body = BODY_NONE, ACCESS_OPERATOR},
    {0},
};
