# SPDX-License-Identifier: MIT
# `make` builds, and installs nothing. The other targets are in mk/ and in the README.

BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
# With no, every target that builds, installs or packages leaves the plugin out.
WITH_COLLECTD ?= yes

ifeq ($(filter yes no,$(WITH_COLLECTD)),)
$(error WITH_COLLECTD is "$(WITH_COLLECTD)", but must be yes or no)
endif
HAS_PLUGIN := $(filter yes,$(WITH_COLLECTD))

LIBRARIES := libnl-3.0 libibumad libconfig
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes
OWN_CPPFLAGS = -D_GNU_SOURCE -Iinclude \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))
# SANITIZE is a list for -fsanitize; give such a build a BUILD folder of its own.
OWN_CFLAGS = -std=c11 $(WARNINGS) -fPIC -fvisibility=hidden -pthread \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES))

COMPILE = $(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(CFLAGS)
LINK = $(CC) $(OWN_CFLAGS) $(CFLAGS) $(LDFLAGS)

objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
CORE_OBJECTS := $(call objects_of,plugin/base/*.c plugin/kernel/*.c plugin/core/*/*.c \
	plugin/sources/*.c plugin/sources/*/*.c plugin/export/*.c \
	plugin/health/*.c plugin/health/*/*.c)
PLUGIN_OBJECTS := $(call objects_of,plugin/collectd/*.c)
RDMASTAT_OBJECTS := $(call objects_of,plugin/rdmastat/*.c)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
.DEFAULT_GOAL := all

all: $(if $(HAS_PLUGIN),$(BUILD)/rdma.so)

# nodelete: a thread that is stuck in a driver at shutdown must still find its code when it returns.
$(BUILD)/rdma.so: $(PLUGIN_OBJECTS) $(CORE_OBJECTS) plugin/collectd/exports.map
	$(LINK) -shared -Wl,--version-script=plugin/collectd/exports.map -Wl,-z,nodelete \
		-o $@ $(filter %.o,$^) $(LIBS)

$(PLUGIN_OBJECTS): OWN_CPPFLAGS += $(COLLECTD_CPPFLAGS)
$(BUILD)/obj/plugin/core/counters/catalog_builtin.o: conf/counters.cfg

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# Keeps the downloaded kernels and servers.
clean:
	rm -rf $(filter-out $(BUILD)/lab,$(wildcard $(BUILD)/*))

include $(wildcard mk/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
