# SPDX-License-Identifier: MIT

PREFIX ?= /usr
PLUGINDIR ?= $(PREFIX)/lib/collectd

.PHONY: install
install: all
	install -D -m 644 $(BUILD)/rdma.so "$(DESTDIR)$(PLUGINDIR)/rdma.so"
