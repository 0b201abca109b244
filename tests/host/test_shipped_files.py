# SPDX-License-Identifier: MIT
"""The manuals against the option tables, and the drop-in and the unit against systemd."""
import re
import shutil
import subprocess

import pytest

from lab import BUILD, CHECKOUT, LAB_ROOT, Collectd, run
from lab.snippets import drop_in

MANUALS = CHECKOUT / "docs/man"
UNITS = LAB_ROOT / "lib/systemd/system"


@pytest.fixture(scope="module")
def generate():
    run("make", "-s", "-C", CHECKOUT, f"BUILD={BUILD.relative_to(CHECKOUT)}", "docs-programs")
    return lambda *flags: subprocess.run([CHECKOUT / "tests/docs/generate", BUILD, *flags],
                                         capture_output=True, text=True)


def entries(section):
    """The first word of each tagged paragraph of collectd-rdma(5)."""
    manual = (MANUALS / "collectd-rdma.5").read_text()
    text = re.search(rf"^\.SH {section}\n(.*?)^\.SH", manual, re.M | re.S)[1]
    return re.findall(r"^\.TP\n\\fB(\w+)", text, re.M)


def allowed(option):
    """The words that the plugin lists when it refuses an option."""
    _, log = Collectd(option).check()
    return re.search(r"rdma plugin: .*: (.*)", log)[1].split(", ")


def test_the_generated_docs_are_up_to_date(generate):
    done = generate("--check")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["docs/options.md", "docs/man/collectd-rdma.5",
                                  "docs/man/rdmastat.1", "conf/rdma.conf"])
def test_a_stale_file_is_noticed_and_rewritten(generate, tmp_path, name):
    for folder in ("docs", "conf"):
        shutil.copytree(CHECKOUT / folder, tmp_path / folder)
    generate("--root", tmp_path)
    fresh = (tmp_path / name).read_text()
    (tmp_path / name).write_text(fresh.replace("IgnoreSelectedCounters", "IgnoreCounters"))
    done = generate("--root", tmp_path, "--check")
    assert done.returncode == 1 and name in done.stderr
    assert generate("--root", tmp_path).returncode == 0
    assert (tmp_path / name).read_text() == fresh


def test_the_manual_has_each_option_and_group_that_the_plugin_takes():
    assert entries("OPTIONS") == allowed("Unknown true")
    assert entries("GROUPS") == allowed('Collect "unknown"')


@pytest.mark.parametrize("page", ["collectd-rdma.5", "rdmastat.1"])
def test_the_manual_renders_without_a_warning(page):
    assert run("sh", "-c", 'groff -man -ww -z "$0" 2>&1', MANUALS / page) == ""


def analyze(folder, *words):
    """What systemd-analyze says of the units in a folder."""
    # It makes /run/systemd, which is not ours to make on a host that lacks it.
    done = subprocess.run([shutil.which("bwrap"), "--dev-bind", "/", "/", "--tmpfs", "/run",
                           LAB_ROOT / "usr/bin/systemd-analyze", *words],
                          env={"SYSTEMD_UNIT_PATH": f"{folder}:{UNITS}"},
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr


def complaints(unit):
    return [line for line in analyze(unit.parent, "verify", "--man=no", unit).splitlines()
            if unit.name in line]


@pytest.mark.parametrize("enabled", [(), ("Capabilit", "ReadWritePaths", "User", "Limit")])
def test_systemd_accepts_the_drop_in(tmp_path, enabled):
    unit = tmp_path / "collectd.service"
    debian = (UNITS / unit.name).read_text()
    unit.write_text(debian.replace("/usr/sbin/collectd", shutil.which("true")))
    (tmp_path / "collectd.service.d").mkdir()
    for mistake in "", "Mistake=yes\n":
        (tmp_path / "collectd.service.d/rdma.conf").write_text(drop_in(*enabled) + mistake)
        assert bool(complaints(unit)) == bool(mistake)


@pytest.mark.parametrize("enabled", [(), ("",)], ids=["as shipped", "with every setting"])
def test_systemd_accepts_the_unit(tmp_path, enabled):
    unit = tmp_path / "rdmastat.service"
    text = drop_in(*enabled, name=unit.name).replace("/usr/bin/rdmastat", shutil.which("true"))
    unit.write_text(text + "Mistake=yes\n")
    assert complaints(unit)
    unit.write_text(text)
    assert complaints(unit) == []
    # An exposure of 3.0 out of 10; a service without settings has 9.6.
    analyze(tmp_path, "security", "--offline=true", "--threshold=30", unit)
