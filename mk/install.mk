# SPDX-License-Identifier: MIT
# `make install` and `make uninstall`. Neither touches a configuration or a service.

# collectd loads plugins only from below its own prefix, so the default is the distributions'.
PREFIX ?= /usr
PLUGINDIR ?= $(firstword $(wildcard $(PREFIX)/lib64/collectd) $(PREFIX)/lib/collectd)
# The same on every distribution, since LD_PRELOAD has to name it.
WATCHDIR ?= $(PREFIX)/lib/collectd-rdma
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
COMPLETIONDIR ?= $(DATADIR)/bash-completion/completions

# Each example goes with rdmastat, unless only another part can use it.
PLUGIN_EXAMPLES = $(wildcard conf/*.conf conf/graphite/* conf/influxdb/* conf/selinux/*) \
	conf/grafana/rdma.json conf/prometheus/collectd.conf conf/systemd/rdma.conf
WATCH_EXAMPLES = conf/slurm/rdma-watch
RDMASTAT_EXAMPLES = $(filter-out $(PLUGIN_EXAMPLES) $(WATCH_EXAMPLES) %.service, \
	$(wildcard conf/*.* conf/*/*))

install_examples = for file in $(1:conf/%=%); do \
	install -D -m $$(test -x conf/$$file && echo 755 || echo 644) conf/$$file \
		"$(DESTDIR)$(DATADIR)/collectd-rdma/$$file" || exit; done

# Each part is one package.
.PHONY: install install-rdmastat install-watch install-plugin uninstall

install: install-rdmastat install-watch $(if $(HAS_PLUGIN),install-plugin)

# The plugin's manual page has the options that the two share.
install-rdmastat: $(BUILD)/rdmastat
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $<
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" docs/man/rdmastat.1
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man5" docs/man/collectd-rdma.5
	install -D -m 644 packaging/rdmastat.bash "$(DESTDIR)$(COMPLETIONDIR)/rdmastat"
	sed 's,^ExecStart=/usr/bin/,ExecStart=$(BINDIR)/,' conf/systemd/rdmastat.service | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/rdmastat.service"
	$(call install_examples,$(RDMASTAT_EXAMPLES))

install-watch: $(BUILD)/librdmawatch.so
	install -D -m 644 -t "$(DESTDIR)$(WATCHDIR)" $<
	$(call install_examples,$(WATCH_EXAMPLES))

install-plugin: $(BUILD)/rdma.so
	install -D -m 644 -t "$(DESTDIR)$(PLUGINDIR)" $<
	$(call install_examples,$(PLUGIN_EXAMPLES))

uninstall:
	rm -f "$(DESTDIR)$(PLUGINDIR)/rdma.so" "$(DESTDIR)$(BINDIR)/rdmastat" \
		"$(DESTDIR)$(MANDIR)/man1/rdmastat.1" "$(DESTDIR)$(MANDIR)/man5/collectd-rdma.5" \
		"$(DESTDIR)$(COMPLETIONDIR)/rdmastat" "$(DESTDIR)$(UNITDIR)/rdmastat.service"
	rm -f "$(DESTDIR)$(WATCHDIR)/librdmawatch.so"
	rmdir "$(DESTDIR)$(WATCHDIR)" 2>/dev/null || true
	rm -rf "$(DESTDIR)$(DATADIR)/collectd-rdma"
