#!/usr/bin/env bash
# Usage: demo.sh CLI VERSION [--minimal]
# `make demo` runs this after building bin/. It works in a temporary directory there,
# prints a summary, and writes the full output to bin/demo.log.
set -euo pipefail
unset CDPATH
cd "$(dirname "$0")/.."

root=$PWD
cli=${1##*/}
sandbox_flag=${3:-}
url=https://hooks.example.com/moonitoring
log_file=$root/bin/demo.log
work_directory=$(mktemp -d "$root/bin/demo.XXXXXX")
sandbox_pid='' receiver_pid=''
: >"$log_file"

stop_process() { [ -z "$1" ] || { kill "$1" && wait "$1"; } 2>/dev/null || true; }
clean_up() {
	local status=$?
	stop_process "$receiver_pid"
	stop_process "$sandbox_pid"
	[ "$status" = 0 ] || tail -n 40 "$log_file" >&2
	tail -n +1 "$work_directory"/*.log >>"$log_file" 2>/dev/null || true
	rm -rf "$work_directory"
	printf '\nThe full output is in %s\n' "$log_file"
}
trap clean_up EXIT
trap 'exit 130' HUP INT PIPE TERM

print_line() { printf '%s\n' "$*" | tee -a "$log_file"; }
print_heading() { print_line $'\n'"=== $*"; }
print_command() { print_line "\$ $*"; }
indent_lines() { sed 's/^ */    /'; }
exit_with_error() {
	print_line "The demo failed: $*" >&2
	exit 1
}

# print_matches PATTERN: like grep -E, but also prints the first paragraph of a matching warning or error.
print_matches() {
	awk -v pattern="$1" '
		$0 ~ pattern { print; match_count++; in_diagnostic = /^(Warning|Error):/; in_paragraph = 0; next }
		in_diagnostic && /^[^ ]/ { print; in_paragraph = 1 }
		in_paragraph && /^$/ { in_diagnostic = 0 }
		END { exit !match_count }'
}

# run_command EXPECTED_STATUS PATTERN COMMAND...: logs the command's output, and prints the lines that match PATTERN.
run_command() {
	local status=0
	print_command "${@:3}"
	"${@:3}" >output.txt 2>&1 || status=$?
	cat output.txt >>"$log_file"
	[ "$status" = "$1" ] || exit_with_error "exit status $status, expected $1"
	[ -z "$2" ] || print_matches "$2" <output.txt | indent_lines || exit_with_error "no line matches $2"
}

# assert_success DESCRIPTION COMMAND...
assert_success() {
	"${@:2}" || exit_with_error "expected that $1"
	print_line "OK: $1"
}

# wait_until COMMAND...: retries the command, with a timeout of about a minute.
wait_until() {
	for _ in {1..600}; do
		"$@" 2>/dev/null && return
		sleep 0.1
	done
	return 1
}

get_output() { "$cli" output -raw "$1"; }
apply_config() { run_command 0 "^Apply complete${1:+|$1}" "$cli" apply -auto-approve; }
add_file() {
	cp "$root/examples/demo/$1" .
	print_command cat "$1"
	sed 's/^/    /' "$1" | tee -a "$log_file"
}

start_receiver() {
	local command=(receiver -listen "$receiver_address" -audience "$url" "$@")
	print_command "${command[@]}" '&'
	: >receiver.log
	"${command[@]}" 2>receiver.log &
	receiver_pid=$!
	wait_until grep -q listening receiver.log || exit_with_error "the receiver didn't start: $(cat receiver.log)"
}

stop_receiver() {
	print_command kill "$receiver_pid"
	stop_process "$receiver_pid"
	receiver_pid=''
	cat receiver.log >>"$log_file"
}

# has_received FILE: the receiver has logged every event ID in FILE.
has_received() { [ "$(grep -oFf "$1" <(grep 'event id=' receiver.log) | sort -u | wc -l)" -eq "$(wc -l <"$1")" ]; }

# publish_event TYPE: publishes one event, and prints the receiver's log line for it.
publish_event() {
	run_command 0 '' moonitoring-sandbox publish "$1"
	wait_until has_received output.txt || exit_with_error "the event didn't arrive"
	grep -Ff output.txt receiver.log | sed 's/.*INFO/receiver:/; s/ data=.*//' | indent_lines
}

scripts/mirror.sh bin/terraform-provider-moonitoring "$2" "$work_directory/plugins" >/dev/null
PATH=$root/bin:$(cd "$(dirname "$1")" && pwd):$PATH
cd "$work_directory"
# An empty CLI configuration disables the user's plugin cache and overrides.
: >cli.tfrc
unset TF_PLUGIN_CACHE_DIR ORGANIZATION_IDS
export TF_CLI_CONFIG_FILE=$work_directory/cli.tfrc TF_IN_AUTOMATION=1 TF_INPUT=0 TF_CLI_ARGS=-no-color
# The CLI creates a directory in HOME. A CLI from PATH may be a version manager's shim, which needs the real HOME.
[[ $1 != "$root"/.tools/* ]] || export HOME=$work_directory

print_heading "Start the sandbox, with hooks.example.com routed to this machine"
# The route is needed before the receiver starts, so get a free port from a sandbox that exits immediately.
receiver_address=$(moonitoring-sandbox run -- printenv PUBSUB_EMULATOR_HOST 2>/dev/null | tail -n 1)
serve_command=(moonitoring-sandbox serve --route "hooks.example.com=http://$receiver_address" --env-file sandbox.env ${sandbox_flag:+"$sandbox_flag"})
print_command "${serve_command[@]}" '&'
"${serve_command[@]}" --listen 127.0.0.1:0 --pubsub-listen 127.0.0.1:0 >sandbox.log 2>&1 &
sandbox_pid=$!
wait_until grep -q PUBSUB_EMULATOR_HOST sandbox.env || exit_with_error "the sandbox didn't start: $(cat sandbox.log)"
print_command "export \$(cat sandbox.env)"
while read -r assignment; do export "${assignment?}"; done <sandbox.env

print_heading "Start the example receiver, and check it"
start_receiver -handled handled.txt
run_command 0 ' 0 failed, 0 unknown' moonitoring-sandbox check "$url" --handled handled.txt

print_heading "Create a webhook, and send it an event"
cp "$root"/examples/demo/{versions,outputs}.tf .
add_file subscription.tf
run_command 0 '' "$cli" init -plugin-dir=plugins
apply_config '^status'
assert_success "one apply created and verified the webhook" test "$(get_output status)" = active
publish_event calving.registered.v1

print_heading "Add an event type to subscription.tf"
subscription_id=$(get_output id)
sed 's/"calving.registered.v1"/&, "data_issue.opened.v1"/' "$root/examples/demo/subscription.tf" >subscription.tf
apply_config '[+] "data_issue'
assert_success "the webhook kept its ID" test "$(get_output id)" = "$subscription_id"
publish_event data_issue.opened.v1

print_heading "Stop the receiver for 30 hours, with one event an hour"
# For up to a second after a change of types, both Pub/Sub subscriptions may receive an event.
moonitoring-sandbox advance 1s >/dev/null
stop_receiver
run_command 0 '' moonitoring-sandbox publish calving.registered.v1 --count 30 --every 1h
cp output.txt outage_ids.txt
run_command 2 '"paused" -> "active"|^Warning' "$cli" plan -detailed-exitcode
print_line "OK: the plan shows that Moonitoring paused the webhook"
run_command 1 '^Error' "$cli" destroy -auto-approve
print_line "OK: a destroy that would lose events is refused"

print_heading "Start the receiver again, and recover in one apply"
start_receiver
add_file redelivery.tf
apply_config '^Warning: Redelivery result'
assert_success "all 30 events arrived" wait_until has_received outage_ids.txt
run_command 0 '^No changes' "$cli" plan -detailed-exitcode

print_heading "The result"
run_command 0 '^(status|verified_at) ' "$cli" output
publish_event calving.registered.v1
assert_success "the webhook is verified and active, and its event was delivered" test "$(get_output status)" = active
