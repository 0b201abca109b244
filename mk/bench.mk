# SPDX-License-Identifier: MIT
# The benchmarks of docs/performance.md. BENCH holds flags for tests/bench/run.

.PHONY: bench bench-programs

bench:
	packaging/install-deps.sh test-all
	$(MAKE) -s -j2 all bench-programs
	tests/guest/run --timeout 7200 --threads multi tests/bench/run $(BENCH)
	$(if $(BENCH),,PYTHONPATH=tests tests/bench/run --part schedule doctor watch large_fabric overview)

bench-programs: $(BUILD)/bench/core_loop $(BUILD)/bench/bare.so

$(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)

# The limit is compiled as the plugin is, and shares no code with it.
$(BUILD)/bench/bare.so: $(BUILD)/obj/tests/bench/bare.o
	@mkdir -p $(@D)
	$(LINK) -shared -o $@ $^ $(shell $(PKG_CONFIG) --libs libibumad)

$(BUILD)/obj/tests/bench/bare.o: OWN_CPPFLAGS += $(COLLECTD_CPPFLAGS)
$(BUILD)/obj/tests/bench/bare.o: | have-collectd-headers have-libraries
