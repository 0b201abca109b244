# SPDX-License-Identifier: MIT
"""What make says of a system that lacks something, before it compiles any of our code."""
import os
import re
import subprocess

import pytest

from lab import CHECKOUT

# The least version that docs/install.md gives, as pkg-config knows it, and the release before.
LIBRARIES = {"libnl-3.0": ("3.2.27", "3.2.26"), "libibumad": ("3.0.20.0", "3.0.19.0"),
             "libconfig": ("1.5", "1.4.9"), "libmicrohttpd": ("0.9.59", "0.9.58"),
             "ncursesw": ("6.1.20180224", "6.0.20171007")}


@pytest.fixture
def make(tmp_path):
    def call(*words, **env):
        return subprocess.run(["make", "-sj2", "-C", CHECKOUT, f"BUILD={tmp_path}/build", *words],
                              env={"PATH": os.defpath, **env}, capture_output=True, text=True)

    return call


@pytest.fixture
def refusal(make, tmp_path):
    def call(*words, **env):
        done = make(*words, **env)
        assert done.returncode and not list(tmp_path.glob("build/obj/plugin/collectd/*.o"))
        return done.stderr

    return call


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("setting, advice", [("COLLECTD_INCLUDE=absent", "install collectd-dev"),
                                             ("COLLECTD_INCLUDE=absent", "WITH_COLLECTD=no"),
                                             ("COLLECTD_SRC=absent", "absent/src/daemon/plugin.h"),
                                             ("PKG_CONFIG=false", "install-deps.sh build"),
                                             ("WITH_COLLECTD=0", "must be yes or no")])
def test_make_says_what_is_missing(refusal, setting, advice):
    said = refusal(setting)
    assert advice in said and "fatal error" not in said


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_least_version_of_a_library(make, refusal, tmp_path, library):
    def pretend(version):
        write(tmp_path / f"{library}.pc", f"Name: it\nDescription: it\nVersion: {version}\n")

    least, older = LIBRARIES[library]
    pretend(least)
    assert make("have-libraries", PKG_CONFIG_PATH=tmp_path).returncode == 0
    pretend(older)
    assert older in refusal(PKG_CONFIG_PATH=tmp_path)


@pytest.mark.parametrize("header, advice", [("stdatomic.h", "Use gcc"), ("stdlib.h", "glibc 2.26"),
                                            ("rdma/rdma_netlink.h", "Linux 5.3")])
def test_a_header_that_is_too_old(refusal, tmp_path, header, advice):
    write(tmp_path / "include" / header)
    assert advice in refusal(f"CPPFLAGS=-I{tmp_path}/include")


@pytest.mark.parametrize("headers, is_accepted", [
    (["daemon/meta_data.h"], False), (["utils/metadata/meta_data.h"], True),
    (["utils/metadata/meta_data.h", "daemon/metric.h"], False)], ids=["5.8", "5.9", "6"])
def test_the_release_of_collectd(make, tmp_path, headers, is_accepted):
    for header in "daemon/plugin.h", *headers:
        write(tmp_path / "src" / header)
    done = make("have-collectd-headers", f"COLLECTD_SRC={tmp_path}")
    assert (done.returncode == 0) == is_accepted == ("not of collectd 5.9" not in done.stderr)


def test_portability_names_a_missing_micromamba(refusal, tmp_path):
    for tool in "make", "find", "sed":
        (tmp_path / tool).symlink_to(f"/usr/bin/{tool}")
    assert "micromamba is not on the PATH" in refusal("portability", PATH=str(tmp_path))


def test_portability_would_refuse_this_hosts_headers(refusal):
    assert re.search(r"^/usr/include$", refusal("no-host-headers"), re.MULTILINE)
