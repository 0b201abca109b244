# SPDX-License-Identifier: MIT
# `make dist`, `make deb` and `make rpm`. They need no root, and write only under $(BUILD).

RELEASE = collectd-rdma-$(shell sed -n 's/.*define COLLECTD_RDMA_VERSION "\(.*\)"/\1/p' include/*.h)
TARBALL = $(BUILD)/$(RELEASE).tar.gz
RPM_TOP = $(abspath $(BUILD))/rpm
# A package's build takes its settings from the distribution, not from this run of make.
AFRESH = env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u SANITIZE -u DESTDIR -u PREFIX

.PHONY: dist deb rpm

dist:
	mkdir -p $(BUILD)
	tar -czf $(TARBALL) --transform 's,^,$(RELEASE)/,S' --sort=name --owner=0 --group=0 \
		$(wildcard LICENSE Makefile README.md) \
		conf docs include mk packaging plugin

# The profile drops the dependency on collectd-dev, whose headers may be only unpacked.
deb: dist have-collectd-headers
	rm -rf $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar -xzf $(TARBALL) -C $(BUILD)/deb
	cp -r packaging/debian $(BUILD)/deb/$(RELEASE)
	cd $(BUILD)/deb/$(RELEASE) && $(AFRESH) COLLECTD_INCLUDE="$(abspath $(COLLECTD_INCLUDE))" \
		dpkg-buildpackage --build=binary --no-sign \
		--build-profiles=pkg.collectd-rdma.own-headers

rpm: dist
	@test -f "$(COLLECTD_TARBALL)" || { \
		echo "Name collectd's source: make rpm COLLECTD_TARBALL=collectd-5.12.0.tar.bz2" >&2; \
		exit 1; }
	rm -rf $(RPM_TOP)
	mkdir -p $(RPM_TOP)/SOURCES $(RPM_TOP)/tmp
	cp $(TARBALL) "$(COLLECTD_TARBALL)" $(RPM_TOP)/SOURCES
	$(AFRESH) rpmbuild -bb --define '_topdir $(RPM_TOP)' --define '_tmppath $(RPM_TOP)/tmp' \
		--define 'collectd_tarball $(notdir $(COLLECTD_TARBALL))' $(RPMFLAGS) \
		packaging/collectd-rdma.spec
