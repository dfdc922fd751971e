# For `promtool test rules`. In each case the alert fires for the instance "failing" and not for "healthy".
rule_files: [../../local/alerts.yaml]
evaluation_interval: 15s
tests:
  - interval: 15s
    input_series:
      - {series: 'up{job="chat-rounds",instance="failing"}', values: 1x8 0x40}
      - {series: 'up{job="chat-rounds",instance="healthy"}', values: 1x8 0x4 1x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ChatRoundsDown",instance="failing"}', value: 1}]
  - interval: 15s
    input_series:
      - {series: 'chat_rounds_server_errors_total{job="chat-rounds",instance="failing"}', values: 0+1x40}
      - {series: 'chat_rounds_server_errors_total{job="chat-rounds",instance="healthy"}', values: 0x34 1x6}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ChatRoundsErrors",instance="failing"}', value: 1}]
  - interval: 15s
    input_series:
      - {series: 'chat_rounds_accept_failures_total{job="chat-rounds",instance="failing"}', values: 0+1x40}
      - {series: 'chat_rounds_accept_failures_total{job="chat-rounds",instance="healthy"}', values: 0x34 1x6}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ChatRoundsOverloaded",instance="failing"}', value: 1}]
  - interval: 15s
    input_series:
      - {series: 'chat_rounds_socket_errors_total{job="chat-rounds",instance="failing"}', values: 0+1x40}
      - {series: 'chat_rounds_socket_errors_total{job="chat-rounds",instance="healthy"}', values: 0x34 1x6}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ChatRoundsSocketErrors",instance="failing"}', value: 1}]
  - interval: 15s
    input_series:
      - {series: 'chat_rounds_push_failures_total{job="chat-rounds",instance="failing"}', values: 0+5x40}
      - {series: 'chat_rounds_push_failures_total{job="chat-rounds",instance="healthy"}', values: 0+1x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ChatRoundsPushFailures",instance="failing"}', value: 1}]
  - interval: 15s
    input_series:
      - {series: 'chat_rounds_sweep_successes_total{job="chat-rounds",instance="failing"}', values: 0+15x8 120x40}
      - {series: 'chat_rounds_sweep_successes_total{job="chat-rounds",instance="healthy"}', values: 0+15x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ChatRoundsSweepFailing",instance="failing"}', value: 1}]
  - interval: 15s
    input_series:
      - {series: 'chat_rounds_archive_lag_seconds{job="chat-rounds",instance="failing"}', values: 600+15x40}
      - {series: 'chat_rounds_archive_lag_seconds{job="chat-rounds",instance="healthy"}', values: 0+15x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ChatRoundsArchiveLag",instance="failing"}', value: 1}]
  - interval: 15s
    input_series:
      - {series: 'chat_rounds_webhook_backlog_seconds{job="chat-rounds",instance="failing"}', values: 0+15x40}
      - {series: 'chat_rounds_webhook_backlog_seconds{job="chat-rounds",instance="healthy"}', values: 0+5x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ChatRoundsWebhooksLate",instance="failing"}', value: 1}]
  - interval: 15s
    input_series:
      - {series: 'chat_rounds_dropped_webhooks_total{job="chat-rounds",instance="failing"}', values: 0x34 1x6}
      - {series: 'chat_rounds_dropped_webhooks_total{job="chat-rounds",instance="healthy"}', values: 1x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ChatRoundsWebhooksLate",instance="failing"}', value: 1}]
  - interval: 15s
    input_series:
      - {series: 'chat_rounds_redis_memory_ratio{job="chat-rounds",instance="failing"}', values: 0.8x40}
      - {series: 'chat_rounds_redis_memory_ratio{job="chat-rounds",instance="healthy"}', values: 0.7x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="ChatRoundsRedisMemory",instance="failing"}', value: 1}]
