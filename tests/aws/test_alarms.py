"""Every way that the stack can fail has an alarm."""

from stack import Stack

WEBHOOKS = {"WebhookUrl": "https://app.example.com/hook", "WebhookSecret": "hook"}


def get_alarmed_metrics(stack):
    """Returns (metric name, resource) for each metric with a dimension that an alarm reads."""
    metrics = []
    for alarm in stack.get_by_type("AWS::CloudWatch::Alarm").values():
        queries = alarm.get("Metrics", [])
        metrics += [
            alarm,
            *(
                query["MetricStat"]["Metric"]
                for query in queries
                if "MetricStat" in query
            ),
        ]
    return {
        (metric["MetricName"], dimension["Value"])
        for metric in metrics
        for dimension in metric.get("Dimensions", [])
    }


def test_every_function_outside_the_http_api_has_alarms_on_errors_and_throttles():
    stack = Stack(**WEBHOOKS)
    routes = stack.get_by_type("AWS::ApiGatewayV2::Route").values()
    http_functions = {
        stack.get_function_name(route["RouteKey"])
        for route in routes
        if route["ApiId"] == "Api"
    }
    others = set(stack.get_functions()) - http_functions
    assert others == {"Sweep", "Socket", "Webhooks"}
    expected = {(metric, name) for metric in ("Errors", "Throttles") for name in others}
    assert expected <= get_alarmed_metrics(stack)


def test_both_gateways_have_alarms():
    expected = {
        ("5xx", "Api"),
        ("ExecutionError", "SocketApi"),
        ("ClientError", "SocketApi"),
    }
    assert expected <= get_alarmed_metrics(Stack())


def test_every_alarm_also_reports_its_recovery():
    stack = Stack(**WEBHOOKS, ArchiveSecret="archive")
    for alarm in stack.get_by_type("AWS::CloudWatch::Alarm").values():
        assert alarm["OKActions"] == alarm["AlarmActions"] == ["Alarms"]
