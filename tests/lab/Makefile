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

helpers: $(addprefix build/harness/,capture.so count_allocations.so hold_verbs simfabric without_netlink)
helpers: $(addprefix build/harness/,verbs_client verbs_client_dlopen mpi_client \
	vendor_provider.so loopback_only.so)

build/harness/%.so: tests/lab/%.c
	@mkdir -p $(@D)
	gcc $(HELPER_FLAGS) $(COLLECTD_FLAGS) -fPIC -shared -o $@ $<

build/harness/%: tests/lab/%.c
	@mkdir -p $(@D)
	gcc $(HELPER_FLAGS) -o $@ $<

build/harness/simfabric: $(wildcard tests/guest/simfabric/*) tests/guest/simhca/wire_packet.h
	@mkdir -p $(@D)
	gcc $(HELPER_FLAGS) -o $@ $(filter %.c,$^)

# As a real provider does, vendor_provider.so names the libibverbs that it is made for.
build/harness/%.so: tests/watch/%.c
	@mkdir -p $(@D)
	gcc $(HELPER_FLAGS) -fPIC -shared -o $@ $< -Wl,--no-as-needed -libverbs

build/harness/%: tests/watch/%.c
	@mkdir -p $(@D)
	gcc $(HELPER_FLAGS) -o $@ $< -Wl,--as-needed -libverbs

build/harness/verbs_client_dlopen: tests/watch/verbs_client.c
	@mkdir -p $(@D)
	gcc $(HELPER_FLAGS) -DLOADS_AS_NCCL -o $@ $<

# The stem is the number of libibverbs's private interface.
build/harness/libibverbs-stub%.so: tests/watch/stub_verbs.c tests/watch/stub.h
	@mkdir -p $(@D)
	echo 'IBVERBS_PRIVATE_$* { ibv_*; };' >$@.map
	gcc $(HELPER_FLAGS) -DABI=$* -fPIC -shared -Wl,--version-script=$@.map,-soname,$(@F) -o $@ $<

build/harness/stub_provider%.so: tests/watch/stub_provider.c build/harness/libibverbs-stub%.so
	gcc $(HELPER_FLAGS) -DABI=$* -fPIC -shared -Wl,-rpath,'$$ORIGIN' -o $@ $^

# A library that has a static libibverbs inside it.
build/harness/stub_provider_static.so: tests/watch/stub_provider.c tests/watch/stub_verbs.c
	@mkdir -p $(@D)
	gcc $(HELPER_FLAGS) -fPIC -shared -o $@ $^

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
		$$cc $(HELPER_FLAGS) $(COLLECTD_FLAGS) -Werror -fsyntax-only \
			tests/lab/*.c tests/guest/simfabric/*.c || exit; \
	done
