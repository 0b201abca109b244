# SPDX-License-Identifier: MIT

# Those that the plugin does not link to.
RDMASTAT_LIBRARIES := libmicrohttpd ncursesw
RDMASTAT_CPPFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(RDMASTAT_LIBRARIES)))

all: $(BUILD)/rdmastat

$(RDMASTAT_OBJECTS): OWN_CPPFLAGS += $(RDMASTAT_CPPFLAGS)

$(BUILD)/rdmastat: $(RDMASTAT_OBJECTS) $(CORE_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs $(RDMASTAT_LIBRARIES))

$(BUILD)/fuzz/fuzz_rdmastat: \
	$(call objects_of,$(addprefix plugin/rdmastat/,command.c option_flags.c spellings.c)) \
	$(call objects_of,plugin/rdmastat/listen_address.c)
