groups:
  - name: moonitoring-consumer
    rules:
      - alert: MoonitoringConsumerDown
        expr: up{job="moonitoring-consumer"} == 0 or absent(up{job="moonitoring-consumer"})
        for: 5m
        labels:
          severity: page
        annotations:
          summary: The pull consumer is down. Unread events expire after seven days.

      - alert: MoonitoringConsumerDisconnected
        expr: time() - moonitoring_consumer_last_response_timestamp_seconds > 120
        for: 5m
        labels:
          severity: page
        annotations:
          summary: The pull consumer gets no response from Pub/Sub. Unread events expire after seven days.

      - alert: MoonitoringConsumerBehind
        expr: rate(moonitoring_consumer_message_age_seconds_sum[10m]) / rate(moonitoring_consumer_message_age_seconds_count[10m]) > 900
        for: 5m
        labels:
          severity: page
        annotations:
          summary: The pull consumer is over 15 minutes behind. Unread events expire after seven days.

      - alert: MoonitoringConsumerFailing
        expr: >
          rate(moonitoring_consumer_messages_total{result="nacked"}[10m]) > 0
          and ignoring (result) rate(moonitoring_consumer_messages_total{result="acked"}[10m]) == 0
        for: 5m
        labels:
          severity: page
        annotations:
          summary: The pull consumer's handler fails for every event.
