# SPDX-License-Identifier: MIT
"""Saved trees with PCI bridges, links, AER totals and hwmon sensors.

    bus = PciTree(tmp_path / "sys")
    card = bus.root_port(best=GEN5).adapter("mlx5_0", best=GEN5, actual=(8, 8))
    card.set_errors(correctable=3)
    card.add_sensor("asic", 61, critical=105)

A mode is (GT/s, lanes), and None in it is what the kernel calls unknown. Every file is replaced at
one instant, so a daemon may be watching.
"""
import itertools
import os
from pathlib import Path

from .node_tree import add_interface, link
from .tree import ACTIVE_PORT

GEN3, GEN4, GEN5 = (8, 16), (16, 16), (32, 16)
INTEL, MELLANOX, PLX = 0x8086, 0x15b3, 0x10b5
AER_FILES = {"correctable": ("RxErr", "COR"), "nonfatal": ("CmpltTO", "NONFATAL"),
             "fatal": ("DLP", "FATAL")}


class PciTree:
    """A folder that stands in for the /sys of a machine that is not virtual."""

    def __init__(self, root):
        self.root = Path(root)
        self.option = f'SysfsRoot "{self.root}"'
        self.buses, self.indexes = itertools.count(1), itertools.count(2)
        self._slots = itertools.count(1)
        self.host_bridge = self.root / "devices/pci0000:00"
        for folder in ("class/infiniband", "bus/pci/drivers/mlx5_core"):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        self.set_virtual(False)

    def write(self, folder, **files):
        """None removes a file."""
        for name, value in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if value is None:
                (folder / name).unlink(missing_ok=True)
            else:
                (self.root / "new").write_text(f"{value}\n")
                (self.root / "new").rename(folder / name)

    def set_virtual(self, is_virtual):
        features = ",0000,009E" + ",009F" * is_virtual + ",00C0"
        self.write(self.root / "devices/system/cpu",
                   modalias=f"cpu:type:x86,ven0000fam0006mod008F:feature:{features}")

    def root_port(self, best=GEN5):
        return Function(self, None, f"0000:00:{next(self._slots):02x}.0", INTEL, best)

    def bond(self, name, *functions):
        """A bond of a new 100 Gb/s interface on each function."""
        bond = add_interface(self.root, "devices/virtual", name, next(self.indexes), mtu=1500,
                             speed=100000 * len(functions), bonding={"mode": "802.3ad 4"})
        for function in functions:
            index = next(self.indexes)
            member = add_interface(self.root, function.folder, f"eth{index}", index, speed=100000)
            (member / "device").symlink_to(f"../../../{function.address}")
            link(member / "master", bond)
            link(bond / f"lower_{member.name}", member)


class Function:
    """A bridge or an endpoint. A link runs as fast as its ends allow, unless `actual` is given."""

    def __init__(self, tree, bridge, address, vendor, best, actual=None):
        self.tree, self.bridge, self.address, self.vendor = tree, bridge, address, vendor
        self.folder = (bridge.folder if bridge else tree.host_bridge) / address
        self.best, self._bus, self._children = best, None, itertools.count()
        self.write(vendor=f"{vendor:#06x}", uevent=f"PCI_SLOT_NAME={address}", config="secret")
        self.suspend(False)
        self.set_errors(**dict.fromkeys(AER_FILES, 0))
        self._write_mode("max", best)
        self._write_mode("current", actual or best)

    def write(self, **files):
        self.tree.write(self.folder, **files)

    def _write_mode(self, which, mode):
        speed, lanes = mode
        self.write(**{f"{which}_link_speed": f"{speed:.1f} GT/s PCIe" if speed else "Unknown",
                      f"{which}_link_width": lanes or (255 if which == "max" else 0)})

    def train(self, mode):
        """Set how the link above this function runs."""
        for end in (self, self.bridge):
            end._write_mode("current", mode)

    def suspend(self, is_suspended=True):
        self.write(**{"power/runtime_status": "suspended" if is_suspended else "active"})

    def set_errors(self, **totals):
        """By severity; None removes the file, as without AER."""
        for severity, total in totals.items():
            cause, word = AER_FILES[severity]
            # One error can have several causes.
            self.write(**{f"aer_dev_{severity}": None if total is None else
                          f"{cause} {total}\nUndefined {total}\nTOTAL_ERR_{word} {total}"})

    def add_sensor(self, label, degrees, critical=None, chip=0):
        """Return the path of its input file."""
        folder = self.folder / f"hwmon/hwmon{chip}"
        stem = f"temp{len(list(folder.glob('temp*_input'))) + 1}"
        self.tree.write(folder, **{
            f"{stem}_label": label, f"{stem}_input": round(degrees * 1000),
            f"{stem}_crit": None if critical is None else round(critical * 1000)})
        return folder / f"{stem}_input"

    def _next_address(self, as_slot=False):
        self._bus = self._bus or next(self.tree.buses)
        slot, function = (next(self._children), 0) if as_slot else divmod(next(self._children), 8)
        return f"0000:{self._bus:02x}:{slot:02x}.{function}"

    def function(self, best=GEN5, actual=None, vendor=MELLANOX):
        """The next function on the link below this port."""
        function = Function(self.tree, self, self._next_address(), vendor, best)
        function.train(actual or [a and b and min(a, b) for a, b in zip(best, self.best)])
        return function

    def switch(self, best=GEN5, actual=None, vendor=PLX):
        """The upstream port of a switch below this port. With MELLANOX, it is in the adapter."""
        return self.function(best, actual, vendor)

    def port(self, best=GEN5):
        """A downstream port of this switch."""
        return Function(self.tree, self, self._next_address(as_slot=True), self.vendor, best)

    def adapter(self, name, best=GEN5, actual=None, vendor=MELLANOX, **port):
        """The next function below this port, with a device."""
        function = self.function(best, actual, vendor)
        function.add_device(name, **port)
        return function

    def virtual_function(self, name):
        function = Function(self.tree, self.bridge, self.bridge._next_address(), self.vendor,
                            self.best, (None, None))
        link(function.folder / "physfn", self.folder)
        function.add_device(name)
        return function

    def add_device(self, name, ports=1, below="", **port):
        """`port` replaces files of an active 100 Gb/s port. `below` names a subfunction."""
        parent = self.folder / below
        device = parent / "infiniband" / name
        for number in range(1, ports + 1):
            self.tree.write(device / f"ports/{number}",
                            **{**ACTIVE_PORT, "counters/port_rcv_data": 1, **port})
        if not (self.folder / "driver").is_symlink():
            link(self.folder / "driver", self.tree.root / "bus/pci/drivers/mlx5_core")
            self.write(uevent=f"DRIVER=mlx5_core\nPCI_SLOT_NAME={self.address}")
        if not (device / "device").is_symlink():
            (device / "device").symlink_to(f"../../../{parent.name}")
        link(self.tree.root / "class/infiniband" / name, device)

    def remove_device(self, name):
        os.unlink(self.tree.root / "class/infiniband" / name)
