# SPDX-License-Identifier: MIT
"""What each setting of the systemd drop-in allows, under a real service manager."""
import shutil
from pathlib import Path

import pytest

from lab import CHECKOUT, LAB_ROOT, Collectd, run, wait_until
from lab.snippets import drop_in
from lab.stack import unload

PORT = "sim0-port1"
EVERYTHING = """
Collect "+cm" "+jobs" "+mad" "+completions"
OptionalCounter "extra"
JobMinAge 0
"""
BY_MAD, BY_SYSFS = 1, 2
CAP_NET_ADMIN = 1 << 12


class Service(Collectd):
    def _reachable(self, path):
        """Without capabilities, even root may not be allowed into the checkout."""
        return Path(shutil.copy(path, self.folder))

    def _prepare(self, mode):
        """Changing the user is left to systemd."""
        return [word for word in super()._prepare(mode)
                if not word.startswith(("setpriv", "--reuid", "--regid", "--clear-groups"))]


@pytest.fixture
def service(sim, tmp_path):
    """Makes a Collectd that has the drop-in, and something to report in every group."""
    run("modprobe", "-a", "ib_cm", "ib_umad", "rds", "rpcrdma")
    device = sim(counters={"out_of_buffer": 3}, optional_counters=["extra"], user_verbs=True)
    device.set_pma(symbol_error=7)
    device.hold_verbs(qps=2)
    cgroup, booted = Path("/sys/fs/cgroup/drop-in"), Path("/run/systemd")
    cgroup.mkdir()
    # What systemd leaves at boot, and a user's manager relies on.
    for folder in "system", "inaccessible/dir":
        (booted / folder).mkdir(parents=True)
    (booted / "inaccessible/reg").touch(0)

    def make(text, user=None):
        (tmp_path / "rdma.conf").write_text(text)
        return Service(EVERYTHING, interval=0.5, user=user, prefix=[
            CHECKOUT / "tests/lab/under-systemd", LAB_ROOT / "lib/systemd/systemd", cgroup,
            tmp_path / "rdma.conf"])

    yield make
    (cgroup / "cgroup.kill").write_text("1")
    wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
    for folder in sorted(cgroup.glob("**"), reverse=True):
        folder.rmdir()
    shutil.rmtree(booted)
    unload("rds")
    unload("rpcrdma")


def capabilities(collectd):
    status = Path(f"/proc/{collectd.pid}/status").read_text()
    return int(status.partition("CapEff:")[2].split()[0], 16)


def assert_unprivileged_groups_work(collectd):
    collectd.wait_for(f"{PORT}/errors-symbol_error", 7)
    collectd.wait_for(f"{PORT}/errors-out_of_buffer", 3)
    collectd.wait_for(f"{PORT}/packets-cm_tx_msgs_req", 0)
    collectd.wait_for("sim0/count-qp")
    collectd.wait_for("host-rds/derive-recv_delivered")
    collectd.wait_until(lambda: any(name.startswith("job-") for name in collectd.series()))
    assert "jobs: cannot" not in collectd.log
    assert "jobs: /proc is not" not in collectd.log


def test_as_shipped(service):
    with service(drop_in()) as collectd:
        assert_unprivileged_groups_work(collectd)
        collectd.wait_for(f"{PORT}/gauge-counter_source", BY_MAD)
        collectd.wait_for_log("needs CAP_NET_ADMIN")
        collectd.wait_for_log("ReadWritePaths")
        assert capabilities(collectd) == 0


def test_tracing_needs_no_capability_and_mads_need_their_device(service):
    with service(drop_in("ReadWritePaths").replace("DeviceAllow=", "#")) as collectd:
        collectd.wait_for(f"{PORT}/gauge-counter_source", BY_SYSFS)

        def traced():
            run("perfquery", "-C", "sim0")
            return any("-mad_" in name for name in collectd.series())

        collectd.wait_until(traced, "a MAD to be counted")
        assert "cannot be collected" not in collectd.log
        assert capabilities(collectd) == 0


def test_another_user_with_optional_counters(service):
    text = drop_in("User", "Capabilit").replace("User=collectd", "User=nobody")
    with service(text, "nobody") as collectd:
        assert_unprivileged_groups_work(collectd)
        collectd.wait_for(f"{PORT}/derive-extra")
        collectd.wait_for(f"{PORT}/gauge-counter_source", BY_SYSFS)
        collectd.wait_for_log("run as root")
        assert capabilities(collectd) == CAP_NET_ADMIN
