# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion for rdmastat. Its words come from `rdmastat --help`, so they are the installed ones.

# Fills the caller's lists, and `takes`, which maps a flag to the form of its value.
_rdmastat_read_help() {
	local line section=''
	local flag='^  ((-[[:alpha:]]), )?(--[a-z-]+)( ([^ ]+))?'
	local action=' rdmastat \[FLAG\.\.\.\] ([a-z]+)( ([A-Z]+))?'
	local group='^  ([a-z_]+)'

	while IFS= read -r line; do
		[[ $line == [A-Z]* ]] && section=$line
		if [[ $line =~ $flag ]]; then
			flags+=("${BASH_REMATCH[3]}")
			takes[${BASH_REMATCH[3]}]=${BASH_REMATCH[5]}
			takes[${BASH_REMATCH[2]:-none}]=${BASH_REMATCH[2]:+${BASH_REMATCH[5]}}
		elif [[ $section == Usage:* && $line =~ $action ]]; then
			actions+=("${BASH_REMATCH[1]}")
			takes[${BASH_REMATCH[1]}]=${BASH_REMATCH[3]}
		elif [[ $section == Groups: && $line =~ $group ]]; then
			groups+=("${BASH_REMATCH[1]}")
		elif [[ $line == Formats:* ]]; then
			IFS=', ' read -ra formats <<<"${line#Formats:}"
		fi
	done < <("$1" --help 2>/dev/null)
}

# Offers those of the arguments that the last item of the word begins. They are never expanded.
_rdmastat_offer() {
	local item=${cur##*,} candidate
	local before=${cur%"$item"}
	# Readline replaces only what follows a colon.
	local kept=${cur%"${cur##*:}"}

	[[ $COMP_WORDBREAKS == *:* ]] || kept=''
	for candidate; do
		[[ $candidate == "$item"* && $candidate != *[^[:alnum:]_.:=+-]* ]] || continue
		candidate=$before$candidate
		COMPREPLY+=("${candidate#"$kept"}")
	done
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}

# Only listings: completing a word must not reach an adapter.
_rdmastat_read_names() {
	local path device

	case $1 in
	PORT*)
		for path in "$sysfs"/class/infiniband/*/ports/*/; do
			path=${path%/} device=${path%/ports/*}
			[[ -d $path ]] && names+=("${device##*/}:${path##*/}")
		done
		;;
	NAME* | COUNTER)
		for path in "$sysfs"/class/infiniband/*/{,ports/*/}{hw_,}counters/*; do
			[[ -f $path && $path != */lifespan ]] && names+=("${path##*/}")
		done
		;;
	GROUP=*) names=("${groups[@]}") ;;
	GROUP*) [[ ${cur##*,} == +* ]] && names=("${groups[@]/#/+}") || names=("${groups[@]}") ;;
	FORMAT) names=("${formats[@]}") ;;
	BLAME*) names=(hardware traffic monitor) ;;
	*\|*) IFS='|' read -ra names <<<"$1" ;;
	esac
	[[ $1 != *=* ]] || names=("${names[@]/%/=}")
}

_rdmastat() {
	local cur prev words cword split i word action='' form='' sysfs=/sys
	local -a flags=() actions=() groups=() formats=() names=()
	local -A takes=()

	_init_completion -s -n : || return
	_rdmastat_read_help "${1/#\~\//$HOME/}"
	for ((i = 1; i < cword; i++)); do
		word=${words[i]}
		[[ $word == --sysfs-root=* ]] && sysfs=${word#*=}
		[[ $word == --sysfs-root ]] && sysfs=${words[i + 1]}
		if [[ $word == -* ]]; then
			[[ ${takes[$word]-} ]] && ((++i))
		else
			action=${action:-$word}
		fi
	done

	if [[ $split == true ]]; then
		form=${takes[$prev]:-true|false}
	elif [[ $prev == -* && ${takes[$prev]-} ]]; then
		form=${takes[$prev]}
	elif [[ $cur == -* ]]; then
		names=("${flags[@]}")
	elif [[ $action ]]; then
		form=${takes[$action]-}
	else
		names=("${actions[@]}")
	fi
	case $form in
	FILE) _filedir ;;
	DIRECTORY) _filedir -d ;;
	*)
		_rdmastat_read_names "$form"
		_rdmastat_offer "${names[@]}"
		;;
	esac
}

complete -F _rdmastat rdmastat
