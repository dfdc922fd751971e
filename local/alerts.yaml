# Prometheus alert rules for `chat-rounds serve`. Each names the alarms of template.yaml that it corresponds to, and
# docs/operations.md says what to do about those. The scrape job must be named chat-rounds.
groups:
  - name: chat-rounds
    rules:
      # SocketApiAlarm, LambdaThrottlesAlarm: no code runs, so no other metric can show it.
      - alert: ChatRoundsDown
        expr: up{job="chat-rounds"} == 0
        for: 2m
        annotations:
          summary: An instance does not respond.

      # ErrorsAlarm: errors in two of the last five minutes.
      - alert: ChatRoundsErrors
        expr: count_over_time((increase(chat_rounds_server_errors_total[1m]) > 0)[5m:1m]) >= 2
        annotations:
          summary: Requests end in 5xx. Redis is down or full, or the bucket or the key set is unreachable.

      # ThrottlesAlarm
      - alert: ChatRoundsOverloaded
        expr: count_over_time((increase(chat_rounds_accept_failures_total[1m]) > 0)[5m:1m]) >= 2
        annotations:
          summary: Connections cannot be accepted. Raise the open-file limit, or add an instance.

      # SocketAlarm
      - alert: ChatRoundsSocketErrors
        expr: count_over_time((increase(chat_rounds_socket_errors_total[1m]) > 0)[5m:1m]) >= 2
        annotations:
          summary: Socket handshakes or frames fail, so clients poll.

      # PushAlarm. One client that does not read its frames is no cause for alarm.
      - alert: ChatRoundsPushFailures
        expr: count_over_time((increase(chat_rounds_push_failures_total[1m]) > 5)[5m:1m]) >= 4
        annotations:
          summary: Pushes to sockets keep failing. Check that the instances reach each other's CHAT_ROUNDS_PEER_URL.

      # SweepAlarm
      - alert: ChatRoundsSweepFailing
        expr: increase(chat_rounds_sweep_successes_total[5m]) == 0
        annotations:
          summary: No sweep has succeeded for five minutes, so closing, archiving or deleting is behind.

      # ArchiveAlarm
      - alert: ChatRoundsArchiveLag
        expr: chat_rounds_archive_lag_seconds > 900
        for: 1m
        annotations:
          summary: An event has waited 15 minutes for the archive. The database is down, locked or too slow.

      # WebhooksAlarm
      - alert: ChatRoundsWebhooksLate
        expr: >-
          max_over_time(chat_rounds_webhook_backlog_seconds[2m]) > 300
          or increase(chat_rounds_dropped_webhooks_total[5m]) > 0
        annotations:
          summary: Webhooks are late or were dropped. The receiver is down or rejects them.

      # MemoryAlarm
      - alert: ChatRoundsRedisMemory
        expr: chat_rounds_redis_memory_ratio > 0.75
        for: 5m
        annotations:
          summary: Redis uses 75% of its maxmemory, and at 100% sends are rejected.
