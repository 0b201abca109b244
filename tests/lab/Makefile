# SPDX-License-Identifier: MIT
#
# The lab's compiled parts. Run from the checkout: make -f tests/lab/Makefile TARGET

HELPER_FLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -g -Wall -Wextra -Wconversion
COLLECTD_FLAGS := -DHAVE_CONFIG_H -isystem build/lab/root/usr/include \
	-isystem build/lab/root/usr/include/collectd
MODULE_SOURCES := $(wildcard tests/guest/simhca/*)
SERIES := 6.1 6.12

.PHONY: helpers lint
.SECONDARY:

helpers: $(addprefix build/harness/,capture.so count_allocations.so hold_verbs without_netlink)

build/harness/%.so: tests/lab/%.c
	@mkdir -p $(@D)
	gcc $(HELPER_FLAGS) $(COLLECTD_FLAGS) -fPIC -shared -o $@ $<

build/harness/%: tests/lab/%.c
	@mkdir -p $(@D)
	gcc $(HELPER_FLAGS) -o $@ $<

module-%: build/simhca/%/simhca.ko
	@:

# Kbuild writes beside its sources and allows no space in any path, so it works on copies.
# Type information would need pahole.
build/simhca/%/simhca.ko: $(MODULE_SOURCES) build/lab/kernel-%/release
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	cp -r tests/guest/simhca "$$work"; \
	(cd build/lab/kernel-$* && cp -a --parents headers usr/src usr/lib/linux-kbuild* "$$work"); \
	env -i PATH=/usr/bin:/bin make -s -j2 -C "$$work/headers" M="$$work/simhca" \
		W=1 KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES= modules; \
	install -D -m 644 "$$work/simhca/simhca.ko" $@

lint: $(SERIES:%=module-%)
	clang-format --dry-run -Werror $(filter %.c %.h,$(MODULE_SOURCES)) tests/lab/*.c
	for cc in gcc clang; do \
		$$cc $(HELPER_FLAGS) $(COLLECTD_FLAGS) -Werror -fsyntax-only tests/lab/*.c || exit; \
	done
