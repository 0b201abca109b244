# SPDX-License-Identifier: MIT
"""`rdmastat top` with far ends, jobs and a driver that hangs. The README's screen is this one."""
import pytest
from test_jobs import SLURM, cgroups  # noqa: F401

from lab import CHECKOUT
from lab.simfabric import SimFabric
from lab.tmux import Terminal
from lab.topology import fat_tree

pytestmark = pytest.mark.slow


def test_an_incident(sim, cgroups):  # noqa: F811
    rails = [sim(user_verbs=True) for _ in range(4)]
    with SimFabric(fat_tree(4, 4), rails[0], host="host1") as fabric, Terminal(80, 17) as terminal:
        for device, host in zip(rails[1:], ["host3", "host5", "host7"]):
            fabric.attach(host, device)
        for device, gigabits, job in zip(rails, [184, 61, 178, 0], [4711, 4711, 4712, 4712]):
            words = gigabits * 10**9 // 32
            device.pma_rates(port_rcv_data=words * 9 // 10, port_xmit_data=words,
                             port_rcv_packets=words // 1024, port_xmit_packets=words // 1024)
            device.hold_verbs(16, prefix=cgroups.enter(f"{SLURM}/job_{job}"))
        rails[1].pma_rates(port_xmit_wait=2_400_000)
        rails[2].pma_rates(symbol_error=40)
        terminal.start_top("--collect", "+peer", interval=2)
        terminal.wait_for(r"^sim3:1 .* leaf3:2$")
        fabric.unlink("host7", 1)
        screen = terminal.wait_for(
            r"^sim1:1 .* wait 2\.\d+M +none +leaf1:2\nsim2:1 .* symbol_error +leaf2:2\n"
            r"sim3:1 +polling"
            r"(.*\n)+JOB.*\nslurm 4711 +32 +100 +2\d\dG +2\d\dG +0\n(.*\n)+.* sim3:1: link is down"
        ).string
        print(screen)
        assert screen.splitlines()[1] in (CHECKOUT / "README.md").read_text()

        rails[0].hang()
        terminal.wait_for(r"^sim0 +stuck(.*\n)+sim2:1 +200G +1\d\dG(.*\n)+total +2 up +\w+\+")
        terminal.press("q")
        terminal.wait_for(r"^\$$")
        # A job cannot end while a query of one of its QPs hangs.
        rails[0].release()
