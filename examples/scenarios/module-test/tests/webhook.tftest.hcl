# Nobody reads the warehouse's events in this test. Without force_destroy,
# the cleanup would wait for drain_time, and fail on that pull subscription.
provider "moonitoring" {
  force_destroy = true
}

variables {
  host = "inbox.example.com"
}

run "create" {
  assert {
    condition     = output.status == "active"
    error_message = "The address wasn't verified."
  }
}

run "calvings_arrive" {
  module {
    source = "./tests/deliver"
  }
  variables {
    event_type = "calving.registered.v1"
  }
}

run "add_data_issues" {
  variables {
    with_data_issues = true
  }
}

run "data_issues_arrive" {
  module {
    source = "./tests/deliver"
  }
  variables {
    event_type = "data_issue.opened.v1"
  }
}
