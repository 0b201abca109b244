# SPDX-License-Identifier: MIT
# `make portability` builds for other systems with -Werror. Each system's
# compiler and libraries stay in build/lab.

EL8 := build/lab/el8
EL8_ROOT := $(EL8)/x86_64-conda-linux-gnu/sysroot
EL8_STUBS := $(BUILD)/el8/stubs
ARM64 := build/lab/arm64
# Not the installed ones, which would bring the rest of /usr/include with them.
FOREIGN_SETTINGS = COLLECTD_INCLUDE=build/lab/root/usr/include/collectd COLLECTD_SRC= \
	WITH_COLLECTD=yes CPPFLAGS= CFLAGS='-O2 -D_FORTIFY_SOURCE=2 -Werror' LDFLAGS=
# What pkg-config and the linker look for behind libmicrohttpd.
ARM64_BEHIND_HTTP := libgnutls30 libgnutls28-dev libnettle8 libhogweed6 nettle-dev libtasn1-6 \
	libtasn1-6-dev libidn2-0 libidn2-dev libp11-kit0 libp11-kit-dev libgmp10 libunistring2 libffi8

.PHONY: portability portability-el8 portability-arm64 have-micromamba no-host-headers

portability: have-micromamba
	$(MAKE) -s -j2 portability-el8 portability-arm64
	@echo "It builds for EL8 and for arm64."

# The preload must work with EL8's own glibc, which has dlopen() in libdl, also as this host builds it.
portability-el8: $(EL8)/ready $(EL8_STUBS)/client
	packaging/install-deps.sh build
	PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$(EL8)/lib/pkgconfig \
		$(MAKE) -s no-host-headers all check-watch $(FOREIGN_SETTINGS) BUILD=$(BUILD)/el8 \
		CC=$(EL8)/bin/x86_64-conda-linux-gnu-gcc \
		PKG_CONFIG='$(PKG_CONFIG) --define-variable=prefix=$(EL8)'
	$(MAKE) -s check-watch
	for library in $(BUILD)/el8/librdmawatch.so $(BUILD)/librdmawatch.so; do \
		RDMAWATCH_SOCKET=$(EL8_STUBS)/absent LD_PRELOAD=$$library $(EL8_ROOT)/lib64/ld-2.28.so \
			--library-path $(EL8_ROOT)/lib64 $(EL8_STUBS)/client $(EL8_STUBS)/provider.so \
			$(or_say) "$$library does not work with EL8's glibc." $(and_fail); \
	done

$(EL8_STUBS)/client: STUB_CC = $(EL8)/bin/x86_64-conda-linux-gnu-gcc -O2 -isystem $(EL8)/include
$(EL8_STUBS)/client: $(wildcard tests/watch/stub*) $(EL8)/ready
	@mkdir -p $(@D)
	echo 'IBVERBS_PRIVATE_34 { ibv_*; };' >$(@D)/map
	$(STUB_CC) -fPIC -shared -Wl,--version-script=$(@D)/map -o $(@D)/libibverbs.so \
		tests/watch/stub_verbs.c
	$(STUB_CC) -fPIC -shared -pthread -o $(@D)/provider.so tests/watch/stub_provider.c \
		$(@D)/libibverbs.so
	$(STUB_CC) -o $@ tests/watch/stub_client.c -ldl

portability-arm64: $(ARM64)/ready
	packaging/install-deps.sh portability
	PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$(ARM64)/usr/lib/aarch64-linux-gnu/pkgconfig \
		PKG_CONFIG_SYSROOT_DIR=$(ARM64) \
		$(MAKE) -s no-host-headers all check-watch $(FOREIGN_SETTINGS) BUILD=$(BUILD)/arm64 \
		CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64)'

have-micromamba:
	@command -v micromamba >/dev/null $(or_say) \
		"micromamba is not on the PATH. It gets EL8's compiler and headers from conda-forge." \
		"Install it, or check only the other system: make portability-arm64" $(and_fail)

# gcc, glibc and the kernel headers are EL8's releases. The libraries only have to link there.
$(EL8)/ready: mk/portability.mk | have-micromamba
	rm -rf $(EL8)
	micromamba create --quiet --yes --prefix "$(abspath $(EL8))" \
		--override-channels --channel conda-forge gcc_impl_linux-64=8.5 \
		sysroot_linux-64=2.28 kernel-headers_linux-64=4.18 rdma-core=28 libnl libconfig \
		libmicrohttpd=0.9.75 gmp ncurses
	touch $@

$(ARM64)/ready: mk/portability.mk
	rm -rf $(ARM64)
	packaging/unpack-sysroot.sh $(ARM64) arm64 libc6 libc6-dev linux-libc-dev \
		libmicrohttpd12 libmicrohttpd-dev $(ARM64_BEHIND_HTTP) libncurses-dev libncursesw6 libtinfo6 \
		libconfig9 libconfig-dev libibumad3 libibumad-dev libibverbs-dev libnl-3-200 libnl-3-dev
	touch $@

# This host's headers would supply whatever the other system's lack, and the build would pass.
no-host-headers:
	@folders=$$($(COMPILE) $(COLLECTD_CPPFLAGS) -E -v -x c /dev/null 2>&1) || \
		{ echo "$$folders" >&2; exit 1; }; \
	! echo "$$folders" | sed -n 's,^ \([^ ]*\)$$,\1,p' | xargs realpath | \
		grep -E '^/usr(/local)?/include' >&2 \
		$(or_say) "$(CC) would take headers from those folders of this host." $(and_fail)
