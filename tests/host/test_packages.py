# SPDX-License-Identifier: MIT
"""`make deb`, `make install` and `make rpm`, from a clone of the working tree."""
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from lab import CHECKOUT, LAB_ROOT, run, wait_until
from lab.clean_root import CleanRoot
from lab.tree import SavedTree

BUILD_SECONDS = 300
FIRST_RELEASE = "70bc82a"
PACKAGES = {"rdmastat", "rdmawatch", "collectd-rdma"}
UNOPTIMISED = "DEB_BUILD_OPTIONS=noopt parallel=2"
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


def take_packages(folder, pattern):
    """By name, and out of the way of the next build."""
    kept = Path(tempfile.mkdtemp(dir=folder / "build"))
    return {re.match(r"(.*?)[-_]\d", path.name)[1]: path.rename(kept / path.name)
            for path in folder.glob(pattern) if not re.search("dbgsym|debug", path.name)}


def build_debs(folder, *settings):
    run(*make(folder, "deb", *settings), timeout=BUILD_SECONDS)
    return take_packages(folder, "build/deb/*.deb")


def build_rpms(folder, *settings):
    # Debian's rpm knows of no installed package.
    flags = (f"--nodeps --dbpath {folder}/build/db --define 'optflags -O0'"
             " --define '_libdir /usr/lib'")
    run(*make(folder, "rpm", f"RPMFLAGS={flags}", *settings), timeout=BUILD_SECONDS)
    return take_packages(folder, "build/rpm/RPMS/*/*.rpm")


def install_debs(root, *debs):
    root.run("dpkg", "--install", *(Path(shutil.copy(deb, root.path)).name for deb in debs))


def our_files(root):
    return {f"{top}/{name}" for top in ("usr", "etc", "lib") for name in files_in(root.path / top)
            if re.search(r"rdmastat|rdmawatch|collectd-rdma|rdma\.(so|conf)", name)}


def outside_the_docs(names):
    return {name for name in names if not re.match("usr/share/(doc|licenses)/", name)}


def unpack_rpm(package, folder):
    run("bash", "-o", "pipefail", "-c", 'rpm2archive - <"$0" | tar -xz -C "$1"', package, folder)


def requirements(folder, name, *source):
    listed = run("rpm", "--dbpath", folder / "db", "--query", "--requires", *source)
    return sorted(re.findall(rf"^{name}\S* ?(.*)", listed, re.MULTILINE))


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
def collectd_tarball(headers, tmp_path_factory):
    # collectd-dev has the source tree's headers, with its own folders put into their includes.
    # Without those and config.h, it is an unconfigured tree.
    folder = tmp_path_factory.mktemp("source")
    source = folder / "collectd/src"
    shutil.copytree(headers / "core", source, ignore=shutil.ignore_patterns("config.h"))
    shutil.copytree(headers / "liboconfig", source / "liboconfig")
    for header in source.rglob("*.h"):
        header.write_text(re.sub('"collectd/(core/)?(daemon/)?', '"', header.read_text()))
    run("tar", "-cf", folder / "collectd.tar", "-C", folder, "collectd")
    return folder / "collectd.tar"


@pytest.fixture(scope="module")
def first_release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    if subprocess.run(["git", "-C", CHECKOUT, "archive", f"--output={folder}/source.tar",
                       FIRST_RELEASE]).returncode:
        pytest.skip(f"this checkout does not have the commit {FIRST_RELEASE}")
    run("tar", "-xf", folder / "source.tar", "-C", folder)
    return folder


@pytest.fixture(scope="module")
def debs(clone, headers):
    return build_debs(clone, f"COLLECTD_INCLUDE={headers}")


@pytest.fixture(scope="module")
def rpms(clone, collectd_tarball):
    return build_rpms(clone, f"COLLECTD_TARBALL={collectd_tarball}")


@pytest.fixture
def root(debs, tmp_path):
    """With what the packages need, but for each other."""
    needs = {need.strip() for deb in debs.values()
             for need in run("dpkg-deb", "--field", deb, "Depends").split(",")}
    return CleanRoot(tmp_path / "root",
                     ", ".join(sorted(need for need in needs if not need.startswith("rdmastat"))))


def assert_it_works(root):
    assert_rdmastat_works(root)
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


def assert_the_preload_works(root):
    setting = root.run("/usr/share/collectd-rdma/slurm/rdma-watch").removeprefix("export ").strip()
    assert "/librdmawatch.so" in root.run("env", setting, "cat", "/proc/self/maps")


def assert_rdmastat_works(root):
    SavedTree(root.path / "saved").add_port("mlx5_0", counters={"symbol_error": 4711})
    assert VERSION in root.run("rdmastat", "--version")
    assert len(list(root.path.glob("**/systemd/system/rdmastat.service"))) == 1
    assert (root.path / "usr/share/bash-completion/completions/rdmastat").exists()
    for rules in CHECKOUT.glob("conf/prometheus/*.yml"):
        assert (root.path / "usr/share/collectd-rdma/prometheus" / rules.name).exists()
    assert (root.path / "usr/share/collectd-rdma/slurm/rdma-check").stat().st_mode & 0o777 == 0o755
    assert re.search(r'symbol_error.*"mlx5_0".* 4711$',
                     root.run("rdmastat", "--sysfs-root", "/saved", "--format", "prometheus"),
                     re.MULTILINE)


def test_make_deb_writes_only_under_build(clone, debs):
    assert run("git", "-C", clone, "status", "--porcelain", "--ignored") == "!! build/\n"
    assert {path.name for path in clone.parent.iterdir()} == {"origin", "clone"}


def test_the_debs_are_lintian_clean(debs):
    assert run("lintian", "--fail-on", "error,warning", *debs.values(), timeout=BUILD_SECONDS) == ""


def test_the_debs_install_work_and_go(debs, root):
    assert debs.keys() == PACKAGES and all(f"_{VERSION}_" in deb.name for deb in debs.values())
    assert f"rdmastat (= {VERSION})" in run("dpkg-deb", "--field", debs["collectd-rdma"], "Depends")
    install_debs(root, *debs.values())
    assert_it_works(root)
    assert_the_preload_works(root)
    assert not [name for name in our_files(root) if name.startswith("etc/")]
    root.run("env", "DPKG_MAINTSCRIPT_PACKAGE=rdmastat", "deb-systemd-helper", "enable",
             "rdmastat.service")
    assert "etc/systemd/system/multi-user.target.wants/rdmastat.service" in our_files(root)
    root.run("dpkg", "--purge", *debs)
    assert not our_files(root)


def test_the_deb_of_the_first_release_is_upgraded(first_release, headers, debs, root):
    old = build_debs(first_release, f"COLLECTD_INCLUDE={headers}", UNOPTIMISED)
    install_debs(root, old["collectd-rdma"])
    assert "0.1.0" in root.run("rdmastat", "--version")
    before = our_files(root)
    # In the order that apt chooses.
    install_debs(root, debs["collectd-rdma"], debs["rdmastat"])
    assert outside_the_docs(before) <= our_files(root)
    assert_it_works(root)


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
    assert_the_preload_works(root)
    run(*make(clone, "uninstall", f"DESTDIR={root.path}"))
    assert files_in(root.path / "usr") == before

    run(*make(clone, "install", f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/x", *settings))
    assert files_in(tmp_path / "a stage") == {f"opt/x/{name}" for name in installed}
    unit = tmp_path / "a stage/opt/x/lib/systemd/system/rdmastat.service"
    assert "\nExecStart=/opt/x/bin/rdmastat " in unit.read_text()


def test_the_rpms_build_from_a_source_tree_and_work(rpms, root, tmp_path):
    assert rpms.keys() == PACKAGES and all(f"-{VERSION}-" in rpm.name for rpm in rpms.values())
    plugin = "--package", rpms["collectd-rdma"]
    assert requirements(tmp_path, "collectd", *plugin) == ["< 6", ">= 5.9"]
    assert requirements(tmp_path, "rdmastat", *plugin) == [f"= {VERSION}-1"]
    assert requirements(tmp_path, "libmicrohttpd", *plugin) == []
    for package in rpms.values():
        unpack_rpm(package, root.path)
    assert_it_works(root)
    assert_the_preload_works(root)


def test_the_rpm_of_the_first_release_is_upgraded(first_release, collectd_tarball, rpms, root,
                                                  tmp_path):
    def rpm(*words):
        run("rpm", "--dbpath", tmp_path / "db", "--nodeps", "--noscripts", "--badreloc",
            "--relocate", f"/usr={root.path}/usr", *words)

    old = build_rpms(first_release, f"COLLECTD_TARBALL={collectd_tarball}")
    rpm("--install", old["collectd-rdma"])
    assert "0.1.0" in root.run("rdmastat", "--version")
    before = our_files(root)
    rpm("--upgrade", rpms["collectd-rdma"], rpms["rdmastat"])
    assert outside_the_docs(before) <= our_files(root)
    assert_it_works(root)


def test_the_spec_can_be_tied_to_one_collectd(clone, tmp_path):
    pinned = ["--define", "collectd_version 5.9.0", clone / "packaging/collectd-rdma.spec"]
    assert requirements(tmp_path, "collectd", "--specfile", *pinned) == ["= 5.9.0"]
    assert re.search(r"Source1: +collectd-5.9.0.tar.bz2\n", run("rpmspec", "--parse", *pinned))


def test_the_rpms_without_collectd(clone, root, tmp_path):
    built = build_rpms(clone, "WITH_COLLECTD=no")
    assert built.keys() == PACKAGES - {"collectd-rdma"}
    assert requirements(tmp_path, "collectd", "--package", *built.values()) == []
    unpack_rpm(built["rdmastat"], root.path)
    assert_rdmastat_works(root)
    assert not list(root.path.rglob("rdma.so"))


def test_the_debs_without_collectd(clone, root):
    built = build_debs(clone, "WITH_COLLECTD=no", "COLLECTD_INCLUDE=absent", UNOPTIMISED)
    assert built.keys() == PACKAGES - {"collectd-rdma"}
    assert "collectd" not in run("dpkg-deb", "--field", built["rdmastat"], "Depends")
    install_debs(root, built["rdmawatch"])
    assert_the_preload_works(root)
    assert re.fullmatch(r"libc6 [^,]*", run("dpkg-deb", "--field", built["rdmawatch"], "Depends"))
    install_debs(root, built["rdmastat"])
    assert_rdmastat_works(root)
    assert not list(root.path.rglob("rdma.so"))
