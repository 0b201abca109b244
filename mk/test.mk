# SPDX-License-Identifier: MIT
# Tests and fuzzers. tests/run-all runs them; see docs/testing.md.

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects_of,tests/unit/support/*.c)
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 60

.PHONY: test test-sanitized unit-programs fuzz fuzz-programs demo bench

test:
	packaging/install-deps.sh test
	tests/run-all

test-sanitized:
	packaging/install-deps.sh test
	tests/run-all sanitized_guest

HOST_DEVICES = $(wildcard /sys/class/infiniband/*)

demo:
	packaging/install-deps.sh $(if $(HOST_DEVICES),daemon,demo)
	$(MAKE) -s -j2 all
ifeq ($(HOST_DEVICES),)
	@echo "This host has no RDMA device, so a guest is booted with Soft-RoCE and simulated adapters."
	tests/guest/run tests/demo/show --make-traffic
else
	PYTHONPATH=tests tests/demo/show
endif

bench:
	packaging/install-deps.sh test
	$(MAKE) -s -j2 all $(BUILD)/bench/core_loop
	tests/guest/run --timeout 7200 --threads multi tests/bench/run $(BENCH)
	$(if $(BENCH),,PYTHONPATH=tests tests/bench/run --part schedule)

fuzz:
	packaging/install-deps.sh test
	tests/fuzz/run -max_total_time=$(FUZZ_SECONDS)

unit-programs: $(UNIT_TESTS)
fuzz-programs: $(FUZZERS)

# Tests may include the headers that a layer keeps to itself, as "core/pool.h".
$(BUILD)/obj/tests/%.o: OWN_CPPFLAGS += -Iplugin

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)
