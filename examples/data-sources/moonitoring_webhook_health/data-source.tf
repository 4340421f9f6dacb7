data "moonitoring_webhook_health" "all" {
  destinations       = ["https://inbox.example.com/moonitoring"]
  organization_names = { "aaaaaaaa-0000-4000-8000-000000000001" = "Alder Farm" }
}

check "health" {
  assert {
    condition     = data.moonitoring_webhook_health.all.healthy
    error_message = data.moonitoring_webhook_health.all.report
  }
}
