#!/bin/sh
# Usage: tool.sh NAME-VERSION
# Prints the absolute path of a pinned tool, fetching it into .tools/ first if need be.
# Plain `terraform` or `tofu` means the one on PATH. Plain `promtool` means that too, or else the distribution's.
set -eu
unset CDPATH
cd "$(dirname "$0")/.."

fail() {
	echo "$*" >&2
	exit 1
}

case $1 in
terraform | tofu)
	command -v "$1" || fail "There is no $1 on PATH."
	exit
	;;
promtool)
	# conda-forge's prometheus package lacks promtool. This needs no root, and installs nothing.
	prefix=$PWD/.tools/promtool
	command -v promtool || PATH=$prefix/usr/bin command -v promtool || {
		command -v apt-get >/dev/null || fail "Put promtool, which comes with Prometheus, on PATH."
		mkdir -p "$prefix/lists/partial"
		cd "$prefix"
		run_apt() { apt-get -qq -o "Dir::State::Lists=$prefix/lists" -o "Dir::Cache=$prefix/cache" "$@" >&2; }
		run_apt update
		# Debian 12 has it in the package prometheus, and later releases in a package of its own.
		run_apt download promtool 2>/dev/null || run_apt download prometheus
		dpkg-deb --extract ./*.deb .
		rm -rf lists cache ./*.deb
		printf '%s\n' "$prefix/usr/bin/promtool"
	}
	exit
	;;
*-[0-9]*) ;;
*) fail "Unknown tool '$1'. Name it with its version, such as terraform-1.5.7 or opentofu-1.11.5." ;;
esac

name=${1%-*}
version=${1##*-}
prefix=$PWD/.tools/$1
case $name in
opentofu) tool=$prefix/bin/tofu ;;
nodejs) tool=$prefix/bin/node ;;
terraform-provider-*) tool=$prefix/plugins/registry.terraform.io/hashicorp/${name#terraform-provider-}/$version/$(go env GOHOSTOS)_$(go env GOHOSTARCH)/${name}_v$version ;;
*) tool=$prefix/bin/$name ;;
esac

# Only the same version will do: an older Terraform would silently leave pages out of docs/.
link_from_path() {
	"$1" version 2>/dev/null | head -n 1 | grep -q " v$version\$" && ln -sf "$(command -v "$1")" "$tool"
}

install_from_registry() {
	printf 'terraform {\n  required_providers {\n    it = { source = "%s", version = "%s" }\n  }\n}\n' "$1" "$version" >"$prefix/main.tf"
	cli=$(command -v terraform || command -v tofu || scripts/tool.sh "$(sed -n 's/^TERRAFORM *= //p' Makefile)")
	"$cli" -chdir="$prefix" init -input=false
	mkdir -p "${tool%/*}"
	cp "$prefix"/.terraform/providers/*/"$1/$version"/*/"$name"* "$tool"
}

fetch() {
	rm -rf "$prefix"
	# golangci-lint must be built by a Go release as new as the code that it reads.
	if [ "$name" != golangci-lint ] && command -v micromamba >/dev/null; then
		micromamba create --yes --quiet --prefix "$prefix" -c conda-forge --override-channels "$name==$version"
		return
	fi
	mkdir -p "$prefix/bin"
	export GOBIN="$prefix/bin"
	case $name in
	terraform) link_from_path terraform || go tool -modfile=tools/go.mod hc-install install -version "$version" -path "$prefix/bin" terraform ;;
	opentofu) link_from_path tofu || fail "Put OpenTofu $version or micromamba on PATH." ;;
	golangci-lint) go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version" ;;
	goreleaser) go install "github.com/goreleaser/goreleaser/v2@v$version" ;;
	actionlint) go install "github.com/rhysd/actionlint/cmd/actionlint@v$version" ;;
	terraform-provider-restapi) install_from_registry mastercard/restapi ;;
	*) fail "$name comes from conda-forge: put micromamba on PATH." ;;
	esac
}

if [ ! -x "$tool" ]; then
	echo "Fetching $name $version into .tools/" >&2
	fetch >&2
	[ -x "$tool" ] || fail "Fetching $name $version left no $tool."
fi
printf '%s\n' "$tool"
