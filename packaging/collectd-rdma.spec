# SPDX-License-Identifier: MIT
# RHEL-family systems have no package of collectd's plugin headers, so they come from its source.
# That must be the release that the nodes run.
%{!?collectd_version: %global collectd_version 5.12.0}
%{!?collectd_tarball: %global collectd_tarball collectd-%{collectd_version}.tar.bz2}

Name:           collectd-rdma
Version:        0.1.0
Release:        1%{?dist}
Summary:        Statistics of InfiniBand, RoCE and other RDMA adapters
License:        MIT
Source0:        %{name}-%{version}.tar.gz
Source1:        %{collectd_tarball}

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(libconfig)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libnl-3.0)
Requires:       collectd%{?_isa} = %{collectd_version}

# A plugin is no library for others to link to.
%global __provides_exclude_from ^%{_libdir}/collectd/

%description
The collectd plugin "rdma" reports each port's state, traffic, errors and
congestion, driver counters, resources in use, and which job uses them.
The rdmastat command shows the same without collectd. Example configurations
and a Grafana dashboard are in %{_datadir}/%{name}.

%prep
%setup -q
mkdir collectd
tar -xf %{SOURCE1} -C collectd --strip-components=1

%build
%set_build_flags
%make_build COLLECTD_SRC=collectd

%install
%make_install COLLECTD_SRC=collectd PREFIX=%{_prefix} PLUGINDIR=%{_libdir}/collectd

%files
%license LICENSE
%doc docs/*.md
%{_bindir}/rdmastat
%{_libdir}/collectd/rdma.so
%{_datadir}/%{name}/
%{_mandir}/man1/rdmastat.1*
%{_mandir}/man5/collectd-rdma.5*

%changelog
* Fri Dec 25 2026 The collectd-rdma authors <collectd-rdma@example.org> - 0.1.0-1
- First release.
