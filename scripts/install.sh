#!/bin/sh
# Usage: install.sh BINARY VERSION
# Installs the provider for this user, in a directory that both Terraform and OpenTofu search.
set -eu

# Never create ~/.terraform.d: once it exists, OpenTofu ignores its XDG configuration directory.
if [ -d "$HOME/.terraform.d" ]; then
	plugins=$HOME/.terraform.d/plugins
elif [ "$(uname)" = Darwin ]; then
	plugins="$HOME/Library/Application Support/io.terraform/plugins"
else
	plugins=${XDG_DATA_HOME:-$HOME/.local/share}/terraform/plugins
fi
exec "$(dirname "$0")/mirror.sh" "$1" "$2" "$plugins"
