# OpenTofu passes the test file's provider block to this module too, so it must know the provider's source.
terraform {
  required_providers {
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

variable "event_type" {
  type = string
}

# Publishes one event, and fails unless the sandbox's inbox then holds its ID.
resource "terraform_data" "delivery" {
  triggers_replace = var.event_type

  provisioner "local-exec" {
    command     = "id=$(moonitoring-sandbox publish \"$TYPE\") && moonitoring-sandbox inbox | grep -F \"$id\""
    environment = { TYPE = var.event_type }
  }
}
