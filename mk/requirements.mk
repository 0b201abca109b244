# SPDX-License-Identifier: MIT
# What a build needs of the system, checked first so that a lack is told by its name.
# docs/install.md gives the same versions.

# libibumad's last number is rdma-core's release; 20 is the first with a pkg-config file.
LEAST_LIBRARIES := 'libnl-3.0 >= 3.2.27' 'libibumad >= 3.0.20' 'libconfig >= 1.5' \
	'libmicrohttpd >= 0.9.59' 'ncursesw >= 6.1'

# $(call declares,HEADER,NAME) succeeds if the header declares that name. It asks for names,
# not versions, since distributions add new features to old releases.
declares = echo 'int size = sizeof(__typeof__($(2)) *);' | \
	$(COMPILE) -include $(1) -w -fsyntax-only -x c -
# A check is: COMMAND $(or_say) LINE... $(and_fail)
or_say = || { printf '%s\n' >&2
and_fail = ; exit 1; }

.PHONY: have-compiler have-libraries have-kernel-headers have-collectd-headers

$(CORE_OBJECTS) $(RDMASTAT_OBJECTS) $(PLUGIN_OBJECTS): | have-kernel-headers
$(PLUGIN_OBJECTS): | have-collectd-headers

have-libraries:
	@$(PKG_CONFIG) --print-errors --exists $(LEAST_LIBRARIES) $(or_say) \
		"$(PKG_CONFIG) does not find all of: $(LEAST_LIBRARIES)." \
		"On Debian, run: packaging/install-deps.sh $(if $(HAS_PLUGIN),build,build-rdmastat)" \
		"On RHEL, install pkgconf libnl3-devel rdma-core-devel libconfig-devel" \
		"libmicrohttpd-devel and ncurses-devel" $(and_fail)

have-compiler: have-libraries
	@$(call declares,stdatomic.h,atomic_bool) $(or_say) \
		"$(CC) does not compile C11 with atomics. Use gcc 7 or later, or clang." $(and_fail)
	@$(call declares,stdlib.h,reallocarray) $(or_say) \
		"The C library has no reallocarray(). It takes glibc 2.26 or later." $(and_fail)

have-kernel-headers: have-compiler
	@$(call declares,rdma/rdma_netlink.h,RDMA_NLDEV_CMD_STAT_GET) $(or_say) \
		"The kernel headers are missing or too old. It takes those of Linux 5.3 or later," \
		"or of an updated EL8: linux-libc-dev on Debian, kernel-headers on RHEL." $(and_fail)

# The header of metadata moved in 5.9, and collectd 6 has other structures, in metric.h.
have-collectd-headers: have-compiler
	@test -f "$(COLLECTD_HEADER)" $(or_say) \
		"collectd's plugin headers are missing: there is no $(COLLECTD_HEADER)." \
		"On Debian, install collectd-dev or run: packaging/install-deps.sh build" \
		"Elsewhere, unpack collectd's source and run: make COLLECTD_SRC=FOLDER" \
		"To build only rdmastat, run: make WITH_COLLECTD=no" $(and_fail)
	@cd "$(dir $(COLLECTD_HEADER))" && test -f ../utils/metadata/meta_data.h -a ! -f metric.h \
		$(or_say) "$(COLLECTD_HEADER) is not of collectd 5.9 or a later 5.x." $(and_fail)
