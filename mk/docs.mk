# SPDX-License-Identifier: MIT
# `make docs` rewrites what the manuals and conf/rdma.conf take from the tables in the C sources.

.PHONY: docs docs-programs

docs: docs-programs
	tests/docs/generate $(BUILD)

docs-programs: $(BUILD)/docs/print_tables $(BUILD)/rdmastat

$(BUILD)/docs/print_tables: $(BUILD)/obj/tests/docs/print_tables.o $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS)
