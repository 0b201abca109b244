# SPDX-License-Identifier: MIT
"""What each setting of the systemd drop-in allows, under a real service manager."""
import os
import shutil
from pathlib import Path

import pytest

from lab import CHECKOUT, LAB_ROOT, Collectd, run
from lab.modules import Qsfp
from lab.simhca import vpd_with
from lab.snippets import drop_in
from lab.stack import unload
from lab.systemd import capabilities, manager_cgroup
from lab.watch import PROCESSES, Page

pytestmark = pytest.mark.slow

PORT = "sim0-port1"
EVERYTHING = """
Collect "+cm" "+jobs" "+mad" "+completions" "+optics" "+verbs"
OptionalCounter "extra"
JobMinAge 0
VerbsSocket "{runtime}/collectd-rdma/verbs"
"""
BY_MAD, BY_SYSFS = 1, 2
CAP_NET_ADMIN = 1 << 12


class Service(Collectd):
    def _reachable(self, path):
        """Without capabilities, even root may not be allowed into the checkout."""
        return Path(shutil.copy(path, self.folder))

    def _configuration(self):
        """A user's manager makes its RuntimeDirectory there, and not in /run."""
        return super()._configuration().replace("{runtime}", str(self.folder))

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

    def make(text, user=None):
        (tmp_path / "rdma.conf").write_text(text)
        return Service(EVERYTHING, interval=0.5, user=user, prefix=[
            CHECKOUT / "tests/lab/under-systemd", LAB_ROOT / "lib/systemd/systemd", cgroup,
            tmp_path / "rdma.conf"])

    with manager_cgroup() as cgroup:
        yield make
    unload("rds")
    unload("rpcrdma")


def assert_unprivileged_groups_work(collectd):
    collectd.wait_for(f"{PORT}/errors-symbol_error", 7)
    collectd.wait_for(f"{PORT}/errors-out_of_buffer", 3)
    collectd.wait_for(f"{PORT}/packets-cm_tx_msgs_req", 0)
    collectd.wait_for("sim0/count-qp")
    collectd.wait_for("host-rds/derive-recv_delivered")
    collectd.wait_until(lambda: any(name.startswith("job-") for name in collectd.series()))
    collectd.wait_for(PROCESSES)
    page = Page().offer(collectd.folder / "collectd-rdma/verbs")
    page.set_kind(0, 12, 0)
    collectd.wait_for_notification(rf"status 12.* process {os.getpid()} \(python")
    assert "jobs: cannot" not in collectd.log
    assert "jobs: /proc is not" not in collectd.log


def test_as_shipped(service, sim, net):
    # Only ethtool's netlink gives this rate, and only root may read the VPD.
    sim("roce", interfaces={1: net.interface("fast0", speed=400000)}, takes_rtnl=True)
    sim("board", driver="mlx5_core", vpd=vpd_with(VA="SMDL=SW_MNG"))
    with service(drop_in()) as collectd:
        assert_unprivileged_groups_work(collectd)
        collectd.wait_for("roce-port1/gauge-link_rate", 400e9)
        collectd.wait_for("board-port1/gauge-role_nvswitch_management", 1)
        collectd.wait_for(f"{PORT}/gauge-counter_source", BY_MAD)
        collectd.wait_for_log("this needs CAP_NET_ADMIN")
        collectd.wait_for_log("optics cannot be collected: reading a module needs CAP_NET_ADMIN")
        collectd.wait_for_log("ReadWritePaths")
        assert capabilities(collectd.pid) == 0


def test_tracing_needs_no_capability_and_mads_need_their_device(service):
    with service(drop_in("ReadWritePaths").replace("DeviceAllow=", "#")) as collectd:
        collectd.wait_for(f"{PORT}/gauge-counter_source", BY_SYSFS)

        def traced():
            run("perfquery", "-C", "sim0")
            return any("-mad_" in name for name in collectd.series())

        collectd.wait_until(traced, "a MAD to be counted")
        assert "cannot be collected" not in collectd.log
        collectd.wait_cycles(4)
        assert collectd.log.count("a device policy or SELinux forbids opening") == 1
        assert capabilities(collectd.pid) == 0


def test_another_user_with_optional_counters_and_optics(service, sim, net):
    interface = net.interface("eth0")
    Qsfp().plug_into(interface)
    sim("roce", interfaces={1: interface})
    text = drop_in("User", "Capabilit").replace("User=collectd", "User=nobody")
    with service(text, "nobody") as collectd:
        assert_unprivileged_groups_work(collectd)
        collectd.wait_for(f"{PORT}/derive-extra")
        collectd.wait_for("roce-port1/gauge-optics_temperature", 41.5)
        collectd.wait_for(f"{PORT}/gauge-counter_source", BY_SYSFS)
        collectd.wait_for_log("run as root")
        assert capabilities(collectd.pid) == CAP_NET_ADMIN


def test_umad_stays_forbidden_if_its_module_comes_after_the_service(service):
    """This manager has no modprobe@.service, as systemd 239 has none."""
    run("rmmod", "ib_umad")
    with service(drop_in()) as collectd:
        collectd.wait_for(f"{PORT}/gauge-counter_source", BY_SYSFS)
        run("modprobe", "ib_umad")
        collectd.wait_for_log("a service must start after ib_umad is loaded")
        assert collectd.fresh_cycle()[f"{PORT}/gauge-counter_source"] == BY_SYSFS
