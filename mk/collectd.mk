# SPDX-License-Identifier: MIT
# Where collectd's plugin headers are: in the source tree COLLECTD_SRC if one is given, else
# installed, or else unpacked by packaging/install-deps.sh.

ifdef COLLECTD_SRC
COLLECTD_HEADER = $(COLLECTD_SRC)/src/daemon/plugin.h
# What collectd's configure finds on Linux, so that the tree needs no configuring.
COLLECTD_CPPFLAGS = -isystem $(COLLECTD_SRC)/src -isystem $(COLLECTD_SRC)/src/daemon \
	-DFP_LAYOUT_NEED_NOTHING=1 -DNAN_STATIC_DEFAULT=1 -DTIME_WITH_SYS_TIME=1 \
	-DHAVE_ENDIAN_H=1 -DHAVE_DIRENT_H=1
else
COLLECTD_INCLUDE ?= $(if $(wildcard /usr/include/collectd/core/daemon/plugin.h),,build/lab/root)/usr/include/collectd
COLLECTD_HEADER = $(COLLECTD_INCLUDE)/core/daemon/plugin.h
COLLECTD_CPPFLAGS = -DHAVE_CONFIG_H \
	$(foreach folder,.. . core core/daemon,-isystem $(COLLECTD_INCLUDE)/$(folder))
endif
