# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: one failed check doesn't resolve an alert, and a recovery does
    interval: 1m
    input_series:
      - series: moonitoring_webhook_findings{kind="paused", severity="critical", organization_id="a"}
        values: 1x29 stale _x4 1x24 stale
      - series: moonitoring_webhook_findings{kind="unchecked", severity="warning", organization_id="b"}
        values: 1x29 stale _x4 1x24 stale
    alert_rule_test:
      - eval_time: 34m
        alertname: MoonitoringEventsAtRisk
        exp_alerts:
          - exp_labels: { kind: paused, severity: page }
            exp_annotations: { summary: "Webhook events are lost or will be. Findings of kind paused: 1." }
      - eval_time: 36m
        alertname: MoonitoringWebhooksNeedAttention
        exp_alerts:
          - exp_labels: { kind: unchecked, severity: ticket }
            exp_annotations: { summary: "Somebody should look at the webhooks. Findings of kind unchecked: 1." }
      - { eval_time: 91m, alertname: MoonitoringEventsAtRisk, exp_alerts: [] }
      - { eval_time: 70m, alertname: MoonitoringWebhooksNeedAttention, exp_alerts: [] }

  - name: a warning that lasts for two checks opens no ticket
    interval: 1m
    input_series:
      - series: moonitoring_webhook_findings{kind="unchecked", severity="warning"}
        values: 1x9 stale
    alert_rule_test:
      - { eval_time: 20m, alertname: MoonitoringWebhooksNeedAttention, exp_alerts: [] }

  - name: a working monitor doesn't mask one that has stopped, disappeared or fails
    interval: 1m
    input_series:
      - { series: 'moonitoring_webhook_check_success{instance="working"}', values: 1x40 }
      - { series: 'moonitoring_webhook_check_timestamp_seconds{instance="working"}', values: 0+60x40 }
      - { series: 'moonitoring_webhook_check_success{instance="stopped"}', values: 1x40 }
      - { series: 'moonitoring_webhook_check_timestamp_seconds{instance="stopped"}', values: 0x40 }
      - { series: 'moonitoring_webhook_check_success{instance="disappeared"}', values: 1 stale }
      - { series: 'moonitoring_webhook_check_timestamp_seconds{instance="disappeared"}', values: 0 stale }
      - { series: 'moonitoring_webhook_check_success{instance="failing"}', values: 0x40 }
      - { series: 'moonitoring_webhook_check_timestamp_seconds{instance="failing"}', values: 0+60x40 }
    alert_rule_test:
      - { eval_time: 10m, alertname: MoonitoringMonitorDown, exp_alerts: [] }
      - eval_time: 28m
        alertname: MoonitoringMonitorDown
        exp_alerts:
          - exp_labels: { instance: stopped, severity: page }
            exp_annotations: &monitor_down { summary: "The webhook health check is failing, or has stopped running." }
          - { exp_labels: { instance: disappeared, severity: page }, exp_annotations: *monitor_down }
          - { exp_labels: { instance: failing, severity: page }, exp_annotations: *monitor_down }

  - name: no monitor has ever run
    interval: 1m
    alert_rule_test:
      - eval_time: 20m
        alertname: MoonitoringMonitorDown
        exp_alerts:
          - { exp_labels: { severity: page }, exp_annotations: *monitor_down }
