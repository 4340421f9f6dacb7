resource "moonitoring_webhook_subscription" "herd" {
  url         = "https://hooks.example.com/moonitoring"
  event_types = ["calving.registered.v1"]
}
