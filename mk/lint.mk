# SPDX-License-Identifier: MIT
# `make lint`. Each check is a target too; `make tidy/FILE` runs clang-tidy on one file.

tracked = $(shell find include plugin tests packaging .ci -type f $(1) | sort)
# The kernel module has its own checks, in tests/lab/Makefile.
C_FILES = $(call tracked,-name '*.[ch]' -not -path 'tests/guest/simhca/*')
C_SOURCES = $(filter %.c,$(C_FILES))
scripts_for = $(shell grep -rlE '^\#!.*\<($(1))\>' conf tests packaging .ci --exclude-dir=__pycache__)
LINT_CPPFLAGS = $(OWN_CPPFLAGS) -Iplugin $(COLLECTD_CPPFLAGS)

.PHONY: lint lint-format lint-scripts lint-module lint-compilers lint-tidy

lint:
	packaging/install-deps.sh lint
	$(MAKE) -s -j2 lint-format lint-scripts lint-module lint-compilers lint-tidy

lint-format:
	clang-format --dry-run -Werror $(C_FILES)

lint-scripts:
	shellcheck $(call scripts_for,sh|bash) packaging/rdmastat.bash
	/usr/bin/python3 -m flake8 tests packaging $(call scripts_for,python3)

lint-module:
	$(MAKE) -s -f tests/lab/Makefile lint

# A whole build, since gcc finds some faults only while optimising.
lint-compilers:
	$(MAKE) -s all BUILD=$(BUILD)/lint-gcc CC=gcc CFLAGS='-O2 -Werror'
	$(MAKE) -s all BUILD=$(BUILD)/lint-clang CC=clang CFLAGS='-O0 -Werror'

lint-tidy:
	$(MAKE) -s $(C_SOURCES:%=tidy/%)

tidy/%:
	clang-tidy --quiet $* -- $(LINT_CPPFLAGS) -std=c11 $(WARNINGS) -fno-caret-diagnostics
