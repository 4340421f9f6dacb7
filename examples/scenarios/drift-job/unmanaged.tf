locals {
  # A direct reference in the data source would delay its read until apply whenever a change is pending.
  subscription_ids = [moonitoring_webhook_subscription.herd.id]
}

# This finds subscriptions that were made outside Terraform.
data "moonitoring_webhook_health" "managed" {
  subscription_ids = local.subscription_ids
  report_unmanaged = true
}

# A change of this output makes the plan exit with 2, until an apply saves the new list.
output "unmanaged" {
  value = [for f in data.moonitoring_webhook_health.managed.findings : f.subscription_id if f.kind == "unmanaged"]
}
