# SPDX-License-Identifier: MIT
# Where collectd's plugin headers are: installed, or else unpacked by packaging/install-deps.sh.

COLLECTD_INCLUDE ?= $(firstword $(wildcard /usr/include/collectd) build/lab/root/usr/include/collectd)
COLLECTD_CPPFLAGS = -DHAVE_CONFIG_H \
	$(foreach folder,.. . core core/daemon,-isystem $(COLLECTD_INCLUDE)/$(folder))
