terraform {
  required_providers {
    google      = { source = "hashicorp/google", version = "~> 7.0" }
    moonitoring = { source = "moonitoring/moonitoring", version = "~> 0.1.0" }
  }
}

variable "project" {
  type = string
}

variable "organization_id" {
  type = string
}

variable "delivery_service_account" {
  description = "The service account that signs deliveries. Ask Moonitoring for it."
  type        = string
}

variable "image" {
  description = "An image whose entry point is the example receiver, or yours with the same flags."
  type        = string
}

provider "moonitoring" {
  organization_id = var.organization_id
}

locals {
  audience = "https://example.com/moonitoring"
}

resource "google_service_account" "receiver" {
  project    = var.project
  account_id = "moonitoring-receiver"
}

resource "google_cloud_run_v2_service" "receiver" {
  project          = var.project
  name             = "moonitoring-receiver"
  location         = "europe-west8"
  custom_audiences = [local.audience]

  # Google's default stops a destroy. The service holds no data, and the subscription goes first.
  deletion_protection = false

  template {
    service_account = google_service_account.receiver.email
    containers {
      image = var.image
      args = [
        "-listen=:8080",
        "-audience=${local.audience}",
        "-organizations=${var.organization_id}",
        "-service-account=${var.delivery_service_account}",
      ]
      ports {
        container_port = 8080
      }
    }
  }
}

resource "google_cloud_run_v2_service_iam_member" "moonitoring" {
  project  = google_cloud_run_v2_service.receiver.project
  location = google_cloud_run_v2_service.receiver.location
  name     = google_cloud_run_v2_service.receiver.name
  role     = "roles/run.invoker"
  member   = "serviceAccount:${var.delivery_service_account}"
}

resource "moonitoring_webhook_subscription" "herd" {
  url         = "${google_cloud_run_v2_service.receiver.uri}/moonitoring"
  audience    = local.audience
  event_types = ["calving.registered.v1"]

  # The challenge is refused until the grant works, which takes minutes.
  depends_on = [google_cloud_run_v2_service_iam_member.moonitoring]
  timeouts {
    create = "15m"
  }
}
