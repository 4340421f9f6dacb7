groups:
  - name: moonitoring-webhooks
    rules:
      # One alert for each kind, so that an outage of your receiver pages once and not for each customer.
      # A check that fails reports no findings. The range keeps the alert firing until MoonitoringMonitorDown does.
      - alert: MoonitoringEventsAtRisk
        expr: sum by (kind) (max_over_time(moonitoring_webhook_findings{severity="critical"}[30m])) > 0
        labels:
          severity: page
        annotations:
          summary: "Webhook events are lost or will be. Findings of kind {{ $labels.kind }}: {{ $value }}."

      # The range bridges one failed check, and `for` ignores a warning that lasts for one or two checks.
      - alert: MoonitoringWebhooksNeedAttention
        expr: sum by (kind) (max_over_time(moonitoring_webhook_findings{severity="warning"}[8m])) > 0
        for: 20m
        labels:
          severity: ticket
        annotations:
          summary: "Somebody should look at the webhooks. Findings of kind {{ $labels.kind }}: {{ $value }}."

      # One alert for each monitor. A monitor whose metrics have disappeared is remembered for a day.
      - alert: MoonitoringMonitorDown
        expr: |
          moonitoring_webhook_check_success == 0
          or time() - max_over_time(moonitoring_webhook_check_timestamp_seconds[1d]) > 600
          or absent_over_time(moonitoring_webhook_check_timestamp_seconds[1d])
        for: 15m
        labels:
          severity: page
        annotations:
          summary: "The webhook health check is failing, or has stopped running."
