# SPDX-License-Identifier: MIT

all: $(BUILD)/rdmastat

$(BUILD)/rdmastat: $(call objects_of,plugin/rdmastat/*.c) $(CORE_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/fuzz/fuzz_rdmastat: $(call objects_of,plugin/rdmastat/command.c plugin/rdmastat/text.c)
$(BUILD)/fuzz/fuzz_rdmastat: LIBS += -Wl,--wrap=catalog_new,--wrap=catalog_free
