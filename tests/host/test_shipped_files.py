# SPDX-License-Identifier: MIT
"""collectd-rdma(5) against the option table, and the drop-in against systemd."""
import re
import shutil
import subprocess

import pytest

from lab import CHECKOUT, LAB_ROOT, Collectd
from lab.snippets import drop_in

MANUAL = CHECKOUT / "docs/man/collectd-rdma.5"


def entries(section):
    """The heading of each tagged paragraph, without its fonts."""
    text = re.search(rf"^\.SH {section}\n(.*?)^\.SH", MANUAL.read_text(), re.M | re.S)[1]
    return [re.sub(r"\\f.|^\.B ", "", tag) for tag in re.findall(r"^\.TP\n(.*)", text, re.M)]


def allowed(option):
    """The words that the plugin lists when it refuses an option."""
    _, log = Collectd(option).check()
    return re.search(r"rdma plugin: .*: (.*)", log)[1].split(", ")


def test_the_manual_has_each_option_with_its_arguments():
    table = (CHECKOUT / "plugin/core/options.c").read_text().partition("option_specs[] = {")[2]
    specs = re.findall(r'^\t\{ "(\w+)",\s+"[\w-]+",\s+"([^"]+)"', table, re.M)
    assert [key for key, _ in specs] == allowed("Unknown true")
    assert entries("OPTIONS") == [f"{key} {arguments}" for key, arguments in specs]


def test_the_manual_has_each_group():
    assert entries("GROUPS") == allowed('Collect "unknown"')


def test_the_manual_renders_without_a_warning():
    done = subprocess.run(["groff", "-man", "-ww", "-z", MANUAL], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("enabled", [(), ("Capabilit", "ReadWritePaths", "User")])
def test_systemd_accepts_the_drop_in(tmp_path, enabled):
    unit = tmp_path / "collectd.service"
    units = LAB_ROOT / "lib/systemd/system"
    debian = (units / unit.name).read_text()
    unit.write_text(debian.replace("/usr/sbin/collectd", shutil.which("true")))
    (tmp_path / "collectd.service.d").mkdir()

    def verify(text):
        (tmp_path / "collectd.service.d/rdma.conf").write_text(text)
        # It makes /run/systemd, which is not ours to make on a host that lacks it.
        done = subprocess.run([shutil.which("bwrap"), "--dev-bind", "/", "/", "--tmpfs", "/run",
                               LAB_ROOT / "usr/bin/systemd-analyze", "verify", "--man=no", unit],
                              env={"SYSTEMD_UNIT_PATH": f"{tmp_path}:{units}"},
                              capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return [line for line in done.stderr.splitlines() if "collectd" in line]

    assert verify(drop_in(*enabled)) == []
    assert verify(drop_in(*enabled) + "Mistake=yes\n")
