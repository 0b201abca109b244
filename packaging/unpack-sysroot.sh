#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Unpacks Debian packages of another architecture as a cross compiler's sysroot. It has a package
# index of its own, so the host's apt and dpkg never hear of that architecture.
set -euo pipefail

if (($# < 3)); then
	echo "usage: $0 FOLDER ARCHITECTURE PACKAGE..." >&2
	exit 2
fi
folder=$(realpath -m "$1") architecture=$2
shift 2

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
# apt downloads as its own user when root runs it.
chmod 755 "$state"
mkdir -p "$state/lists/partial"
touch "$state/status"
cat >"$state/apt.conf" <<EOF
APT::Architecture "$architecture";
APT::Architectures "$architecture";
Acquire::Languages "none";
Dir::Cache "$state";
Dir::State::Lists "$state/lists";
Dir::State::Status "$state/status";
EOF
export APT_CONFIG=$state/apt.conf
apt-get -qq update
"$(dirname "$0")/unpack.sh" "$folder" "$@"

# An absolute link would lead out to the host, and the linker would quietly take the static library.
find "$folder" -lname '/*' -print0 | while IFS= read -rd '' link; do
	ln -sfnr "$folder$(readlink "$link")" "$link"
done
