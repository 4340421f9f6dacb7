#!/bin/sh
# Runs every check that needs Node.js. `make validate` builds bin/ and puts Node.js on PATH first.
set -eu
unset CDPATH
cd "$(dirname "$0")/.."
root=$PWD
PATH=$root/bin:$PATH

# A copy keeps node_modules out of the source tree.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R tools/node/. examples/receiver-node/. "$work"
cd "$work"

npm ci --ignore-scripts --no-audit --no-fund
npm run --silent lint
node --test receiver.test.mts
node validate-asyncapi.mts "$root/api/events/v1/asyncapi.yaml"

# The receiver guide's own command, on a free port.
PORT=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(String(s.address().port)); s.close() })')
export PORT
command=$(grep '^moonitoring-sandbox run .* check.sh$' "$root/templates/guides/receiver.md" | sed "s/:9000 /:$PORT /")
sh -c "$command" | tee report.txt
if ! grep -q ' 0 failed, 0 unknown$' report.txt; then
	echo "The TypeScript receiver didn't pass every check. Its log:" >&2
	cat receiver.log >&2
	exit 1
fi
