resource "moonitoring_webhook_redelivery" "herd" {
  subscription_id = moonitoring_webhook_subscription.herd.id
  automatic       = true
}
