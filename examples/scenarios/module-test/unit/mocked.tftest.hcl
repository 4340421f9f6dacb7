mock_provider "moonitoring" {
  source = "./mocks"
}

variables {
  host = "hooks.example.com"
}

run "create" {
  override_resource {
    target = moonitoring_webhook_subscription.this
    values = { id = "5f0c2a9e-7b41-4d6a-9c3e-1a2b3c4d5e6f", status = "active" }
  }

  assert {
    condition     = output.status == "active" && moonitoring_webhook_subscription.this.url == "https://hooks.example.com/moonitoring"
    error_message = "The subscription isn't active at the host's address."
  }

  assert {
    condition     = moonitoring_webhook_redelivery.this.subscription_id == moonitoring_webhook_subscription.this.id
    error_message = "The redelivery is for another subscription."
  }
}

run "add_data_issues" {
  variables {
    with_data_issues = true
  }

  assert {
    condition     = moonitoring_webhook_subscription.this.event_types == toset(["calving.registered.v1", "data_issue.opened.v1"])
    error_message = "The data issues weren't added to the calvings."
  }
}
