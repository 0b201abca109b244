# SPDX-License-Identifier: MIT
"""Simulated interfaces, and the kernel's own bonds, VLANs and Soft-RoCE above them."""
import contextlib
import subprocess
from pathlib import Path

from .common import load_modules, run, wait_until
from .sim_interface import SimInterface


def _bonding_file(member, name):
    return Path("/sys/class/net", str(member), "bonding_slave", name).read_text().strip()


def wait_for_bonding(member, status):
    """Wait until the bonding driver, which polls, calls a member "up" or "down"."""
    wait_until(lambda: _bonding_file(member, "mii_status") == status, f"{member} to be {status}")


class Network(contextlib.ExitStack):
    """All that it makes is up, and is removed at the end of the `with` block."""

    def __init__(self):
        super().__init__()
        self._interfaces = []

    def __exit__(self, *failure):
        # Removing anything takes the RTNL.
        for interface in self._interfaces:
            interface.release()
        return super().__exit__(*failure)

    def interface(self, name, **description):
        self._interfaces.append(self.enter_context(SimInterface(name, **description)))
        return self._interfaces[-1]

    def bond(self, name, *members, mode="balance-xor"):
        """The first member with a carrier starts as the active one of an active-backup bond."""
        if not Path("/sys/module/bonding").exists():
            run("modprobe", "bonding", "max_bonds=0")
        self._add_link(name, "type", "bond", "mode", mode, "miimon", 20)
        for member in members:
            run("ip", "link", "set", member, "down")
            run("ip", "link", "set", member, "master", name)
        return name

    def vlan(self, name, lower, number=7):
        self._add_link(name, "link", lower, "type", "vlan", "id", number)
        return name

    def soft_roce(self, name, interface):
        load_modules("crc32_generic", "ib_uverbs", "rdma_rxe")
        run("rdma", "link", "add", name, "type", "rxe", "netdev", interface)
        self.callback(run, "rdma", "link", "delete", name)
        return name

    @contextlib.contextmanager
    def rtnl_held(self):
        """For the length of a `with` block, the driver of an unrelated interface has the RTNL."""
        with SimInterface("hung0") as interface:
            interface.hang()
            with subprocess.Popen(["cat", "/sys/class/net/hung0/speed"], stdout=subprocess.DEVNULL):
                try:
                    wait_until(interface.waiting, "the driver to hang")
                    yield
                finally:
                    interface.release()

    def _add_link(self, name, *words):
        run("ip", "link", "add", "name", name, "up", *words)
        self.callback(run, "ip", "link", "delete", name)
