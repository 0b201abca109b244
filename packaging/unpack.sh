#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Downloads Debian packages and unpacks them into a folder. Needs no privilege and runs no
# maintainer script, so no service starts and the boot set-up stays as it is.
set -euo pipefail

if (($# < 2)); then
	echo "usage: $0 FOLDER PACKAGE..." >&2
	exit 2
fi
folder=$1
shift

debs=$(mktemp -d)
trap 'rm -rf "$debs"' EXIT
# apt downloads as its own user when root runs it.
((EUID != 0)) || chown _apt "$debs"
(cd "$debs" && apt-get -qq download "$@")

mkdir -p "$folder/.unpacked"
for deb in "$debs"/*.deb; do
	dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$folder"
	dpkg-deb --field "$deb" Version >"$folder/.unpacked/$(dpkg-deb --field "$deb" Package)"
done
