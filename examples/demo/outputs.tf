output "id" {
  value = moonitoring_webhook_subscription.herd.id
}

output "status" {
  value = moonitoring_webhook_subscription.herd.status
}

output "verified_at" {
  value = moonitoring_webhook_subscription.herd.verified_at
}
