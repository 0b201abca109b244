# SPDX-License-Identifier: MIT
# `make dist`, `make deb` and `make rpm`. They need no root, and write only under $(BUILD).

RELEASE = collectd-rdma-$(shell sed -n 's/.*define COLLECTD_RDMA_VERSION "\(.*\)"/\1/p' include/*.h)
TARBALL = $(BUILD)/$(RELEASE).tar.gz
RPM_TOP = $(abspath $(BUILD))/rpm
# A package's build takes its settings from the distribution, not from this run of make.
AFRESH = env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u SANITIZE -u DESTDIR -u PREFIX -u WITH_COLLECTD

.PHONY: dist deb rpm

dist:
	mkdir -p $(BUILD)
	tar -czf $(TARBALL) --transform 's,^,$(RELEASE)/,S' --sort=name --owner=0 --group=0 \
		$(wildcard LICENSE Makefile README.md) \
		conf docs include mk packaging plugin

# Both profiles drop the dependency on collectd-dev, whose headers may be only unpacked.
deb: dist $(if $(HAS_PLUGIN),have-collectd-headers)
	rm -rf $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar -xzf $(TARBALL) -C $(BUILD)/deb
	cp -r packaging/debian $(BUILD)/deb/$(RELEASE)
	cd $(BUILD)/deb/$(RELEASE) && $(AFRESH) COLLECTD_INCLUDE="$(abspath $(COLLECTD_INCLUDE))" \
		dpkg-buildpackage --build=binary --no-sign \
		--build-profiles=pkg.collectd-rdma.$(if $(HAS_PLUGIN),own-headers,no-collectd)

rpm: dist
ifdef HAS_PLUGIN
	@test -f "$(COLLECTD_TARBALL)" $(or_say) \
		"Name collectd's source: make rpm COLLECTD_TARBALL=collectd-5.12.0.tar.bz2" \
		"To package only rdmastat, run: make rpm WITH_COLLECTD=no" $(and_fail)
endif
	rm -rf $(RPM_TOP)
	mkdir -p $(RPM_TOP)/SOURCES $(RPM_TOP)/tmp
	cp $(TARBALL) $(if $(HAS_PLUGIN),"$(COLLECTD_TARBALL)") $(RPM_TOP)/SOURCES
	$(AFRESH) rpmbuild -bb --define '_topdir $(RPM_TOP)' --define '_tmppath $(RPM_TOP)/tmp' \
		$(if $(HAS_PLUGIN),--define 'collectd_tarball $(notdir $(COLLECTD_TARBALL))', \
			--without collectd) \
		$(RPMFLAGS) packaging/collectd-rdma.spec
