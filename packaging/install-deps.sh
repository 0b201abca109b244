#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Provides what the named groups need on Debian 12, fetching only what is missing.
#
# A group is a file in packages/ with one entry a line:
#   PACKAGE                        installed with apt-get, through sudo when not root
#   unpack PACKAGE                 unpacked under build/lab/root, without its dependencies,
#                                  because installing it would start a service
#   kernel SERIES IMAGE HEADERS    the kernel behind two meta packages, unpacked for the guest
#   include GROUP                  all of another group
set -euo pipefail

here=$(dirname "$(realpath "$0")")
lab=$(dirname "$here")/build/lab
declare -A seen=()
install=()
unpack=()
kernels=()

die() {
	echo "install-deps: $*" >&2
	exit 2
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_get() {
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

installed() {
	[[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

find_missing() {
	local list=$here/packages/$1 word rest

	[[ -f $list ]] || die "no group '$1'; the groups are: $(cd "$here/packages" && echo *)"
	while read -r word rest; do
		[[ -n $word && $word != '#'* && ! ${seen["$word $rest"]-} ]] || continue
		seen["$word $rest"]=1
		case $word in
		include) find_missing "$rest" ;;
		unpack) [[ -e $lab/root/.unpacked/$rest ]] || unpack+=("$rest") ;;
		kernel) [[ -e $lab/kernel-${rest%% *}/release ]] || kernels+=("$rest") ;;
		*) installed "$word" || install+=("$word") ;;
		esac
	done <"$list"
}

# A download needs no privilege unless the package index is missing or stale.
download() {
	"$@" || { apt_get update && "$@"; }
}

(($#)) || die "usage: $0 GROUP..."
mkdir -p "$lab"
exec {lock}>"$lab/install.lock"
flock "$lock"
for group; do
	find_missing "$group"
done

if ((${#install[@]})); then
	echo "Installing ${install[*]}"
	apt_get update
	apt_get install -y --no-install-recommends "${install[@]}"
fi
if ((${#unpack[@]})); then
	echo "Unpacking ${unpack[*]} into build/lab/root"
	download "$here/unpack.sh" "$lab/root" "${unpack[@]}"
fi
for kernel in "${kernels[@]}"; do
	read -r series image headers <<<"$kernel"
	echo "Unpacking $image and $headers into build/lab/kernel-$series"
	download "$here/../tests/guest/unpack-kernel" "$lab/kernel-$series" "$image" "$headers"
done
