# SPDX-License-Identifier: MIT
"""rdmastat.service under a real service manager, and --listen on a live kernel."""
import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from lab import LAB_ROOT, run, wait_until
from lab.common import PATIENCE
from lab.listener import Listener, announced_address, scrape
from lab.modules import Qsfp
from lab.rdmastat import RDMASTAT
from lab.simhca import vpd_with
from lab.snippets import drop_in
from lab.stack import unload
from lab.systemd import capabilities, manager_cgroup

pytestmark = pytest.mark.slow

BY_MAD = 1
CAP_NET_ADMIN = 1 << 12


class Service:
    """The unit, with its program and its environment file in a folder. The manager ends with it."""

    def __init__(self, folder, cgroup, environment, enabled):
        self.folder, self.cgroup = folder, cgroup
        text = drop_in(*enabled, name="rdmastat.service")
        text = text.replace("/usr/bin/rdmastat", shutil.copy(RDMASTAT, folder))
        (folder / "rdmastat.service").write_text(
            text.replace("/etc/default/", f"{folder}/default-") + f"""
            [Unit]
            DefaultDependencies=no
            SuccessAction=exit-force
            SuccessActionExitStatus=0
            FailureAction=exit-force
            [Service]
            StandardOutput=append:{folder}/log\n""")
        (folder / "default-rdmastat").write_text(environment.format(folder=folder))
        (folder / "log").touch()
        self.manager = subprocess.Popen(
            ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup,
             LAB_ROOT / "lib/systemd/systemd", "--user", "--unit=rdmastat.service",
             "--log-target=console", "--log-level=warning"],
            env={**os.environ, "XDG_RUNTIME_DIR": str(folder), "SYSTEMD_UNIT_PATH": str(folder)})

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def pids(self):
        listing, = self.cgroup.glob("**/rdmastat.service/cgroup.procs")
        return [int(pid) for pid in listing.read_text().split()]

    def stop(self):
        """As systemctl would, which has no bus here. Both processes must end."""
        for pid in self.pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        assert self.manager.wait(PATIENCE) == 0

    def wait(self, *present, absent=()):
        """For a page that has each of these texts in a line, and none of those."""
        def page():
            text = "".join(f"{name} {value:g}\n" for name, value in scrape(address).items())
            missing[:] = [part for part in present if part not in text]
            return not missing and not any(part in text for part in absent)

        address, missing = announced_address(lambda: self.log), []
        wait_until(page, missing)


@pytest.fixture
def service():
    started = []
    with tempfile.TemporaryDirectory(dir="/run") as folder, manager_cgroup() as cgroup:
        def start(environment, *enabled):
            started.append(Service(Path(folder), cgroup, environment, enabled))
            return started[-1]

        yield start
        for each in started:
            print(each.log)
            each.manager.kill()
            each.manager.wait()


def test_as_shipped(service, sim, net):
    run("modprobe", "-a", "ib_cm", "ib_umad", "rds")
    device = sim(counters={"out_of_buffer": 3}, user_verbs=True)
    device.set_pma(symbol_error=7)
    device.hold_verbs(qps=2)
    interface = net.interface("fast0", speed=400000)
    roce = sim("roce", interfaces={1: interface}, takes_rtnl=True)
    board = sim("board", driver="mlx5_core", vpd=vpd_with(VA="SMDL=SW_MNG"), counters=["x"])
    unit = service('LISTEN=[::1]:0\nFLAGS="--collect +cm,+jobs,+ethernet --job-min-age 0 -t 1 0.5"')
    port = '{device="sim0",port="1"}'
    unit.wait(f"rdma_port_symbol_error_total{port} 7\n", f"rdma_port_source{port} {BY_MAD}\n",
              f"rdma_driver_out_of_buffer_total{port} 3\n", "rdma_cm_", "rdma_rds_", "rdma_eth",
              'job_kind="', "nvswitch_management",
              'rdma_port_link_rate_bytes_per_second{device="roce",netdev="fast0",port="1"} 5e+10')
    assert "jobs: " not in unit.log and "cannot" not in unit.log
    assert [capabilities(pid) for pid in unit.pids] == [0, 0]

    interface.rename("renamed0")
    unit.wait('rdma_port_state{device="roce",netdev="renamed0"', absent=['netdev="fast0"'])

    board.hang()
    roce.remove()
    device.set_pma(symbol_error=8)
    unit.wait('rdma_self_stuck{device="board"} 1\n', f"rdma_port_symbol_error_total{port} 8\n",
              absent=['{device="board",', '"roce"'])
    board.release()
    unit.stop()
    unload("rds")


def test_with_the_settings_for_optional_groups(service, sim, net):
    run("modprobe", "ib_umad")
    interface = net.interface("eth0")
    Qsfp().plug_into(interface)
    sim(optional_counters=["extra"])
    sim("roce", interfaces={1: interface})
    # A user's manager makes a RuntimeDirectory in its own folder.
    unit = service("LISTEN=127.0.0.1:0\nFLAGS=--collect +optics,+mad,+verbs"
                   " --optional-counter extra --verbs-socket {folder}/collectd-rdma/verbs 1",
                   "Capabilit", "Paths", "AddressFamilies", "RuntimeDirectory")
    unit.wait("rdma_driver_extra_total", " 41.5\n", "rdma_verbs_")
    assert (unit.folder / "collectd-rdma/verbs").is_socket()
    run("perfquery", "-C", "sim0")
    unit.wait("rdma_mad_")
    assert capabilities(unit.pids[0]) == CAP_NET_ADMIN
    unit.stop()
    assert not list(Path("/sys/kernel/tracing/instances").iterdir())


def test_a_slow_adapter_holds_up_no_other(sim):
    """Read in sysfs, it has 22 queries to answer, each in time."""
    healthy, slow = sim(), sim()
    errors = 'rdma_port_symbol_error_total{device="%s",port="1"}'
    with Listener("--port-counter-source=sysfs", "--collect=port", "--timeout=1", 0.2) as listener:
        slow.delay(0.8)
        wait_until(slow.waiting, "a query to be delayed")
        before = slow.driver_queries()
        for count in 1, 2:
            healthy.set_pma(symbol_error=count)
            page = listener.wait_value(errors % "sim0", count)
        assert slow.driver_queries() - before < 22
        slow.release()
        assert errors % "sim1" not in page
        listener.wait_value(errors % "sim1", 0)
