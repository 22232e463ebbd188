#!/bin/sh
# Usage: scripts/tools.sh TOOL...
# Makes sure that each tool runs with .tools/bin first on PATH. One that is missing, or of a
# version that won't do, is installed there from conda-forge.
set -eu

tools=$(cd "$(dirname "$0")/.." && pwd)/.tools
PATH=$tools/bin:$PATH

fail() {
	echo "$*" >&2
	exit 1
}

# Sets the package to install, and a pattern for the --version of any copy that will do.
describe() {
	case $1 in
	# Version 1 has no --cli-input-yaml.
	aws) package=awscli=2.36.47 accepts='^aws-cli/2\.' ;;
	# Exact, because each release finds different things. conda-forge's build calls itself (devel).
	golangci-lint) package=golangci-lint=2.12.2 accepts='version (v?2\.12\.2|\(devel\)) ' ;;
	node) package=nodejs=22.22.3 accepts='^v[2-9][0-9]\.' ;;
	*) fail "$0: unknown tool $1" ;;
	esac
}

usable() {
	# env searches PATH afresh, where the shell would remember the copy that it found before.
	env AWS_EC2_METADATA_DISABLED=true "$1" --version 2>/dev/null | grep -Eq "$accepts"
}

for tool in "$@"; do
	describe "$tool"
	folder=$tool-${package#*=}
	# A copy installed for an earlier pin no longer counts.
	[ -d "$tools/$folder" ] || rm -f "$tools/bin/$tool"
	if usable "$tool"; then
		continue
	fi
	command -v micromamba >/dev/null ||
		fail "No suitable $tool is on PATH. Install $package yourself, or install micromamba and this will fetch it."

	echo "Installing $package from conda-forge into .tools/" >&2
	rm -rf "${tools:?}/$folder"
	micromamba create --quiet --yes --prefix "$tools/$folder" --override-channels --channel conda-forge "$package" >&2 ||
		fail "micromamba could not install $package from conda-forge."
	# Only the tool goes on PATH, not the Python and the rest that came with it.
	mkdir -p "$tools/bin"
	ln -sf "../$folder/bin/$tool" "$tools/bin/$tool"
	usable "$tool" || fail "$package is installed in $tools/$folder, but $tool --version does not run or match."
done
