# SPDX-License-Identifier: MIT
"""`make deb`, `make install` and `make rpm`, from a clone of the working tree."""
import os
import re
import shutil
import subprocess

import pytest

from lab import CHECKOUT, LAB_ROOT, run, wait_until
from lab.clean_root import CleanRoot
from lab.tree import SavedTree

BUILD_SECONDS = 300
VERSION = re.search(r'COLLECTD_RDMA_VERSION "(.*)"',
                    (CHECKOUT / "include/collector.h").read_text())[1]
# With no PluginDir or TypesDB, collectd looks only where it does by default.
CONFIGURATION = """
Hostname "clean"
Interval 0.2
Include "/usr/share/collectd-rdma/rdma.conf"
<Plugin rdma>
  SysfsRoot "/saved"
</Plugin>
LoadPlugin csv
<Plugin csv>
  DataDir "/csv"
</Plugin>
"""


def make(folder, *words):
    """The command, free of the settings of a make that may be running these tests."""
    return ["env", "-i", f"PATH={os.defpath}", "make", "-C", folder, "-j2", *words]


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Made through a repository of its own, so that it has the changes not yet committed."""
    folder = tmp_path_factory.mktemp("git")
    git = ["git", "-C", CHECKOUT, f"--git-dir={folder}/origin", "--work-tree=.",
           "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run("git", "init", "--bare", folder / "origin")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--message=test")
    run("git", "clone", f"file://{folder}/origin", folder / "clone")
    return folder / "clone"


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    """By a path of their own, since make cannot take one with a space, as the checkout's may be."""
    link = tmp_path_factory.mktemp("include") / "collectd"
    link.symlink_to(LAB_ROOT / "usr/include/collectd")
    return link


@pytest.fixture(scope="module")
def deb(clone, headers):
    run(*make(clone, "deb", f"COLLECTD_INCLUDE={headers}"), timeout=BUILD_SECONDS)
    package, = clone.glob(f"build/deb/collectd-rdma_{VERSION}_*.deb")
    return package


@pytest.fixture
def root(deb, tmp_path):
    return CleanRoot(tmp_path / "root", run("dpkg-deb", "--field", deb, "Depends").strip())


def assert_it_works(root):
    SavedTree(root.path / "saved").add_port("mlx5_0", counters={"symbol_error": 4711})
    (root.path / "test.conf").write_text(CONFIGURATION)
    with subprocess.Popen(root.command("collectd", "-f", "-C", "/test.conf")) as collectd:
        def written():
            assert collectd.poll() is None
            return any(",4711\n" in path.read_text() for path in
                       root.path.glob("csv/clean/rdma-mlx5_0-port1/errors-symbol_error-*"))

        try:
            wait_until(written, "collectd to write the count")
        finally:
            collectd.kill()
    assert VERSION in root.run("rdmastat", "--version")
    assert re.search(r'symbol_error.*"mlx5_0".* 4711$',
                     root.run("rdmastat", "--sysfs-root", "/saved", "--format", "prometheus"),
                     re.MULTILINE)


def test_make_deb_writes_only_under_build(clone, deb):
    assert run("git", "-C", clone, "status", "--porcelain", "--ignored") == "!! build/\n"
    assert {path.name for path in clone.parent.iterdir()} == {"origin", "clone"}


def test_the_deb_is_lintian_clean(deb):
    assert run("lintian", "--fail-on", "error,warning", deb, timeout=BUILD_SECONDS) == ""


def test_the_deb_installs_works_and_goes(deb, root):
    shutil.copy(deb, root.path)
    root.run("dpkg", "--install", deb.name)
    assert_it_works(root)
    root.run("dpkg", "--remove", "collectd-rdma")
    assert not [name for name in files_in(root.path / "usr") | files_in(root.path / "etc")
                if re.search(r"rdmastat|collectd-rdma|rdma\.(so|conf)", name)]


def test_make_install_works_and_uninstalls(clone, headers, root, tmp_path):
    # Not optimised, to save time; the flags must show in what is installed.
    settings = [f"COLLECTD_INCLUDE={headers}", "CFLAGS=-O0 -frecord-gcc-switches",
                "LDFLAGS=-Wl,--build-id=0xc011ec7d"]
    before = files_in(root.path / "usr")
    run(*make(clone, "install", f"DESTDIR={root.path}", *settings), timeout=BUILD_SECONDS)
    installed = files_in(root.path / "usr") - before
    assert {"share/man/man1/rdmastat.1", "share/man/man5/collectd-rdma.5",
            "share/collectd-rdma/grafana/rdma.json"} <= installed
    for binary in "lib/collectd/rdma.so", "bin/rdmastat":
        notes = run("readelf", "--notes", "-p", ".GCC.command.line", root.path / "usr" / binary)
        assert "-O0" in notes and "c011ec7d" in notes
    assert_it_works(root)
    run(*make(clone, "uninstall", f"DESTDIR={root.path}"))
    assert files_in(root.path / "usr") == before

    run(*make(clone, "install", f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/x", *settings))
    assert files_in(tmp_path / "a stage") == {f"opt/x/{name}" for name in installed}


def test_the_rpm_builds_from_a_source_tree_and_works(clone, headers, root, tmp_path):
    # collectd-dev has the source tree's headers, with its own folders put into their includes.
    # Without those and config.h, it is an unconfigured tree.
    source = tmp_path / "collectd/src"
    shutil.copytree(headers / "core", source, ignore=shutil.ignore_patterns("config.h"))
    shutil.copytree(headers / "liboconfig", source / "liboconfig")
    for header in source.rglob("*.h"):
        header.write_text(re.sub('"collectd/(core/)?(daemon/)?', '"', header.read_text()))
    tarball = tmp_path / "collectd.tar"
    run("tar", "-cf", tarball, "-C", tmp_path, "collectd")
    # Debian's rpm knows of no installed package.
    flags = f"--nodeps --dbpath {tmp_path}/db --define 'optflags -O0' --define '_libdir /usr/lib'"
    run(*make(clone, "rpm", f"COLLECTD_TARBALL={tarball}", f"RPMFLAGS={flags}"),
        timeout=BUILD_SECONDS)
    package, = clone.glob(f"build/rpm/RPMS/*/collectd-rdma-{VERSION}-*.rpm")
    run("bash", "-o", "pipefail", "-c", 'rpm2archive - <"$0" | tar -xz -C "$1"', package, root.path)
    assert_it_works(root)


@pytest.mark.parametrize("setting, advice", [("COLLECTD_INCLUDE=absent", "install collectd-dev"),
                                             ("COLLECTD_SRC=absent", "absent/src/daemon/plugin.h"),
                                             ("PKG_CONFIG=false", "install-deps.sh build")])
def test_make_says_what_is_missing(clone, headers, tmp_path, setting, advice):
    command = make(clone, f"BUILD={tmp_path}", f"COLLECTD_INCLUDE={headers}", setting)
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and advice in done.stderr and "fatal error" not in done.stderr
