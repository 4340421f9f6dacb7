#!/bin/sh
# Usage: validate-prometheus.sh PROMTOOL
# Checks the metrics of `moonitoring health`, and runs the tests of the examples' alert rules. It needs `make build`.
set -eu
promtool=$1
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT

# check_metrics EXIT_CODE METRIC [FLAG...]: the command must exit with EXIT_CODE, and write valid metrics that include METRIC.
check_metrics() {
	expected_code=$1 metric=$2 exit_code=0
	shift 2
	bin/moonitoring-sandbox run --minimal -- bin/moonitoring health --format prometheus --output "$directory/metrics.prom" "$@" || exit_code=$?
	[ "$exit_code" = "$expected_code" ]
	grep "^$metric" "$directory/metrics.prom"
	"$promtool" check metrics <"$directory/metrics.prom"
}

# The sandbox has no subscription, which is a finding.
printf '%s\n' '{"aaaaaaaa-0000-4000-8000-000000000001": "A \"quoted\"\r\nname \\"}' >"$directory/customers.json"
check_metrics 2 moonitoring_webhook_findings --organizations-file "$directory/customers.json"
check_metrics 1 'moonitoring_webhook_check_success 0' --organizations-file "$directory/absent.json"

find examples -name alerts.yml -exec "$promtool" check rules {} +
find examples -name alerts_test.yml -exec "$promtool" test rules {} +
