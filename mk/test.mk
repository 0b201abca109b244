# SPDX-License-Identifier: MIT
# Tests and fuzzers. tests/run-all runs them; see docs/testing.md.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects_of,tests/unit/support/*.c)
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 60

.PHONY: check test test-all test-sanitized unit-programs fuzz fuzz-programs demo bench

check:
	@test -x /usr/bin/python3 || { printf '%s\n' >&2 "The tests need /usr/bin/python3." \
		"On Debian 12, run: packaging/install-deps.sh check"; exit 1; }
	tests/run-all check

test:
	packaging/install-deps.sh test
	tests/run-all test

test-all:
	packaging/install-deps.sh test-all
	tests/run-all test-all

test-sanitized:
	packaging/install-deps.sh test
	tests/run-all sanitized_guest

HOST_DEVICES = $(wildcard /sys/class/infiniband/*)

demo:
	packaging/install-deps.sh $(if $(HOST_DEVICES),daemon,demo) test-fabric
	$(MAKE) -s -j2 all
ifeq ($(HOST_DEVICES),)
	@echo "This host has no RDMA device, so a guest is booted with Soft-RoCE and simulated adapters."
	tests/guest/run tests/demo/show --make-traffic
else
	PYTHONPATH=tests tests/demo/show
endif
	PYTHONPATH=tests tests/demo/bad-cable

fuzz:
	packaging/install-deps.sh test
	tests/fuzz/run -max_total_time=$(FUZZ_SECONDS)

unit-programs: $(UNIT_TESTS)
fuzz-programs: $(FUZZERS)

# Tests may include the headers that a layer keeps to itself, as "core/schedule/reader.h".
$(BUILD)/obj/tests/%.o: OWN_CPPFLAGS += -Iplugin

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/stand_ins.o $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS) -Wl,--wrap=catalog_new,--wrap=catalog_free,--wrap=regcomp
