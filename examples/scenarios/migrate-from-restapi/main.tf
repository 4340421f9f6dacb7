# The configuration before the migration.

terraform {
  required_providers {
    restapi = { source = "mastercard/restapi", version = "~> 3.0" }
  }
}

variable "endpoint" {
  type = string
}

variable "token" {
  type      = string
  sensitive = true
}

variable "creating" {
  description = "The customer that this apply creates. Each create needs its own Idempotency-Key."
  type        = string
}

variable "customers" {
  description = "Each customer's Organization, by name."
  type        = map(string)
  default = {
    alder = "aaaaaaaa-0000-4000-8000-000000000001"
    birch = "bbbbbbbb-0000-4000-8000-000000000002"
  }
}

provider "restapi" {
  uri                  = var.endpoint
  headers              = { Authorization = "Bearer ${var.token}", Idempotency-Key = uuidv5("oid", var.creating) }
  write_returns_object = true
}

resource "restapi_object" "customer" {
  for_each = var.customers

  path                    = "/webhooks/v1/organizations/${each.value}/subscriptions"
  ignore_server_additions = true
  data = jsonencode({
    kind        = "push"
    url         = "https://inbox.example.com/moonitoring/${each.key}"
    event_types = ["calving.registered.v1"]
  })

  # The restapi provider can't start the challenge that makes a push subscription active.
  provisioner "local-exec" {
    command     = "curl -fsS -X POST -H \"Authorization: Bearer $TOKEN\" \"$URL\""
    environment = { TOKEN = var.token, URL = "${var.endpoint}${self.path}/${self.id}/verify" }
  }
}
