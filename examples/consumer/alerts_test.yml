# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: each failure fires only its own alert, and healthy and idle consumers fire none
    interval: 1m
    input_series:
      - {series: 'up{job="moonitoring-consumer", instance="healthy"}', values: 1x10}
      - {series: 'moonitoring_consumer_last_response_timestamp_seconds{instance="healthy"}', values: 0+60x10}
      - {series: 'moonitoring_consumer_message_age_seconds_sum{instance="healthy"}', values: 0+20x10}
      - {series: 'moonitoring_consumer_message_age_seconds_count{instance="healthy"}', values: 0+10x10}
      - {series: 'moonitoring_consumer_messages_total{instance="healthy", result="acked"}', values: 0+9x10}
      - {series: 'moonitoring_consumer_messages_total{instance="healthy", result="nacked"}', values: 0+1x10}
      - {series: 'moonitoring_consumer_message_age_seconds_sum{instance="idle"}', values: 5000x10}
      - {series: 'moonitoring_consumer_message_age_seconds_count{instance="idle"}', values: 1x10}
      - {series: 'up{job="moonitoring-consumer", instance="down"}', values: 1 0x9}
      - {series: 'moonitoring_consumer_last_response_timestamp_seconds{instance="disconnected"}', values: 0x10}
      - {series: 'moonitoring_consumer_message_age_seconds_sum{instance="behind"}', values: 0+3600x10}
      - {series: 'moonitoring_consumer_message_age_seconds_count{instance="behind"}', values: 0+1x10}
      - {series: 'moonitoring_consumer_messages_total{instance="failing", result="acked"}', values: 7x10}
      - {series: 'moonitoring_consumer_messages_total{instance="failing", result="nacked"}', values: 0+1x10}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="MoonitoringConsumerDown", instance="down"}', value: 1}
          - {labels: '{alertname="MoonitoringConsumerDisconnected", instance="disconnected"}', value: 1}
          - {labels: '{alertname="MoonitoringConsumerBehind", instance="behind"}', value: 1}
          - {labels: '{alertname="MoonitoringConsumerFailing", instance="failing"}', value: 1}

  - name: a missing target fires
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="MoonitoringConsumerDown"}', value: 1}
