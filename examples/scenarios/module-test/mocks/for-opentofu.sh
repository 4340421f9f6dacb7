#!/bin/sh
# Usage, from the module's directory: mocks/for-opentofu.sh FILE.tftest.hcl...
# Writes a .tofutest.hcl copy of each file, with the mock values in place of `source = "./mocks"`.
set -eu
values=$(mktemp)
trap 'rm -f "$values"' EXIT

# OpenTofu refuses a mock value for an argument that the module sets.
while IFS= read -r line; do
	case $line in
	*=*'# argument'*)
		name=$(echo "${line%%=*}" | tr -d ' ')
		if grep -rqE --include='*.tf' "(^|[{[:space:]])${name}[[:space:]]*=[^=]" .; then
			continue
		fi
		;;
	esac
	printf '%s\n' "$line"
done <"$(dirname "$0")/moonitoring.tfmock.hcl" >"$values"

for file; do
	sed -e '/source *= *"\.\/mocks"/{' -e "r $values" -e 'd' -e '}' "$file" >"${file%.tftest.hcl}.tofutest.hcl"
done
