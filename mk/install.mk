# SPDX-License-Identifier: MIT
# `make install` and `make uninstall`. Neither touches collectd's configuration or its service.

# collectd loads plugins only from below its own prefix, so the default is the distributions'.
PREFIX ?= /usr
PLUGINDIR ?= $(firstword $(wildcard $(PREFIX)/lib64/collectd) $(PREFIX)/lib/collectd)
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

EXAMPLES = $(patsubst conf/%,%,$(wildcard conf/*.* conf/*/*))

.PHONY: install uninstall

install: all
	install -D -m 644 -t "$(DESTDIR)$(PLUGINDIR)" $(BUILD)/rdma.so
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(BUILD)/rdmastat
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" docs/man/rdmastat.1
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man5" docs/man/collectd-rdma.5
	for file in $(EXAMPLES); do \
		install -D -m 644 conf/$$file "$(DESTDIR)$(DATADIR)/collectd-rdma/$$file" || exit; \
	done

uninstall:
	rm -f "$(DESTDIR)$(PLUGINDIR)/rdma.so" "$(DESTDIR)$(BINDIR)/rdmastat" \
		"$(DESTDIR)$(MANDIR)/man1/rdmastat.1" "$(DESTDIR)$(MANDIR)/man5/collectd-rdma.5"
	rm -rf "$(DESTDIR)$(DATADIR)/collectd-rdma"
