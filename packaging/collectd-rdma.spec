# SPDX-License-Identifier: MIT
# --without collectd leaves the plugin's package out, for systems that have no collectd.
%bcond_without collectd

# RHEL-family systems have no package of collectd's plugin headers, so they come from its source.
# What we use of them is the same from 5.9 to 5.12, so any of those serves for all. Defining
# collectd_version ties the package to that one release.
%{!?collectd_tarball: %global collectd_tarball collectd-%{?collectd_version}%{!?collectd_version:5.12.0}.tar.bz2}

Name:           collectd-rdma
Version:        0.2.0
Release:        1%{?dist}
Summary:        Statistics of InfiniBand, RoCE and other RDMA adapters
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(libconfig) >= 1.5
BuildRequires:  pkgconfig(libibumad) >= 3.0.20
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(libmicrohttpd) >= 0.9.59
BuildRequires:  pkgconfig(ncursesw) >= 6.1
BuildRequires:  pkgconfig(libnl-3.0) >= 3.2.27
BuildRequires:  systemd-rpm-macros

%if %{with collectd}
%global make_settings COLLECTD_SRC=collectd
Requires:       rdmastat%{?_isa} = %{version}-%{release}
Source1:        %{collectd_tarball}
%if %{defined collectd_version}
Requires:       collectd%{?_isa} = %{collectd_version}
%else
Requires:       collectd%{?_isa} >= 5.9
Requires:       collectd%{?_isa} < 6
%endif
%else
%global make_settings WITH_COLLECTD=no
%endif

# Neither a plugin nor a preload is a library for others to link to.
%global __provides_exclude_from ^(%{_libdir}/collectd|%{_prefix}/lib/%{name})/

%description
The collectd plugin "rdma" reports each port's state, traffic, errors and
congestion, driver counters, resources in use, and which job uses them. Example
configurations and a Grafana dashboard are in %{_datadir}/%{name}.

%package -n rdmastat
Summary:        Statistics and health check of RDMA adapters, and Prometheus exporter
# That had these files.
Conflicts:      %{name} < 0.2.0

%description -n rdmastat
The rdmastat command shows each InfiniBand, RoCE or other RDMA port's state,
traffic, errors and congestion, driver counters, resources in use, and which
job uses them: as a table, as a health check, to Prometheus, or to Telegraf.
It needs no collectd. Its service stays off until it is given an address.

%package -n rdmawatch
Summary:        Library that counts inside applications of libibverbs

%description -n rdmawatch
A site preloads librdmawatch.so into its jobs. rdmastat or the collectd plugin
then reports each job's posted bytes and failed work completions.

%prep
%setup -q
%if %{with collectd}
mkdir collectd
tar -xf %{SOURCE1} -C collectd --strip-components=1
%endif

%build
%set_build_flags
%make_build %{make_settings}

%install
# The makefile alone knows which files a part has, so each is staged and listed.
mkdir -p %{buildroot}
for part in rdmastat watch %{?with_collectd:plugin}; do
	make install-$part %{make_settings} DESTDIR=stage/$part PREFIX=%{_prefix} \
		PLUGINDIR=%{_libdir}/collectd
	find stage/$part ! -type d -printf '/%%P\n' -o -path '*/%{name}*' -printf '%%%%dir /%%P\n' |
		sed '\,^%{_mandir}/,s/$/*/' >$part.files
	cp -a stage/$part/. %{buildroot}
done

%post -n rdmastat
%{?systemd_post:%systemd_post rdmastat.service}

%preun -n rdmastat
%{?systemd_preun:%systemd_preun rdmastat.service}

%postun -n rdmastat
%{?systemd_postun_with_restart:%systemd_postun_with_restart rdmastat.service}

%if %{with collectd}
%files -f plugin.files
%endif

%files -n rdmastat -f rdmastat.files
%license LICENSE
%doc docs/*.md
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions

%files -n rdmawatch -f watch.files
%license LICENSE

%changelog
* Tue Dec 29 2026 The collectd-rdma authors <collectd-rdma@example.org> - 0.2.0-1
- rdmastat is a package of its own, and can serve Prometheus.
- rdmastat has the commands top, fabric, profile, series and snapshot.
- The groups info, pcie, ethernet, optics, peer, fabric and verbs are new.
- Alerts and dashboards for Prometheus, and scripts for Slurm, are included.
- The package rdmawatch has librdmawatch.so.
- install.md in rdmastat's documentation says what an upgrade changes.

* Fri Dec 25 2026 The collectd-rdma authors <collectd-rdma@example.org> - 0.1.0-1
- First release.
