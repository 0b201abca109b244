# SPDX-License-Identifier: MIT
"""Saved sysfs trees of our own making, for `SysfsRoot`."""
from pathlib import Path

from .simhca import PMA_FIELDS

ACTIVE_PORT = {"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "InfiniBand",
               "rate": "100 Gb/sec (4X EDR)", "lid": "0x7"}


class SavedTree:
    """A folder that stands in for /sys."""

    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.option = f'SysfsRoot "{self.root}"'

    def device(self, name):
        return self.root / "class/infiniband" / name

    def add_port(self, device, port=1, pma=True, **files):
        """An active InfiniBand port; with `pma`, all 21 counters at 0. See write() for `files`."""
        counters = {**dict.fromkeys(PMA_FIELDS if pma else (), 0), **files.pop("counters", {})}
        # A daemon that is watching must not see half a device.
        target = self.device(device)
        staged = target if target.exists() else self.root / "staged"
        self._write(staged / "ports" / str(port), {**ACTIVE_PORT, "counters": counters, **files})
        target.parent.mkdir(parents=True, exist_ok=True)
        staged.rename(target)

    def write(self, device, port=1, **files):
        """Replace files, each atomically. A dictionary is a folder, and None removes a file.

        With port=None they are the device's own: write("efa_0", None, hw_counters={"x": 1}).
        """
        self._write(self.device(device) / ("" if port is None else f"ports/{port}"), files)

    def remove(self, device):
        """Take a device away at one instant."""
        gone = self.root / "removed"
        gone.mkdir(exist_ok=True)
        self.device(device).rename(gone / str(len(list(gone.iterdir()))))

    def _write(self, folder, files):
        for name, value in files.items():
            if isinstance(value, dict):
                self._write(folder / name, value)
            elif value is None:
                (folder / name).unlink(missing_ok=True)
            else:
                folder.mkdir(parents=True, exist_ok=True)
                (self.root / "new").write_text(f"{value}\n")
                (self.root / "new").rename(folder / name)


class LinkedTree(SavedTree):
    """Functions, with their RDMA devices and interfaces, and bonds of those."""

    def function(self, name, driver):
        folder = self.root / "devices" / name
        if not folder.exists():
            (self.root / "bus/pci/drivers" / driver).mkdir(parents=True, exist_ok=True)
            folder.mkdir(parents=True)
            (folder / "driver").symlink_to(f"../../bus/pci/drivers/{driver}")
        return folder

    def add_device(self, name, function, driver="mlx5_core", ports=(1,), **files):
        folder = self.function(function, driver) / "infiniband" / name
        folder.mkdir(parents=True)
        (folder / "device").symlink_to(f"../../../{function}")
        self._list("infiniband", folder)
        for port in ports:
            self.add_port(name, port, **files)

    def add_interface(self, name, function=None, driver="mlx5_core", **files):
        parent = self.function(function, driver) if function else self.root / "devices/virtual"
        self._write(parent / "net" / name, {"operstate": "up", "carrier_changes": 1, **files})
        if function:
            (parent / "net" / name / "device").symlink_to(f"../../../{function}")
        self._list("net", parent / "net" / name)

    def add_bond(self, members, speed, mode="802.3ad 4"):
        self.add_interface("bond0", speed=speed, bonding={"mode": mode})
        for member in members:
            self.enslave(member)

    def enslave(self, member):
        self.set_interface(member, bonding_slave={"state": "active", "mii_status": "up"})
        (self.interface(member) / "master").symlink_to(self.interface("bond0").resolve())
        (self.interface("bond0") / f"lower_{member}").symlink_to(self.interface(member).resolve())

    def interface(self, name):
        return self.root / "class/net" / name

    def set_interface(self, name, **files):
        self._write(self.interface(name), files)

    def _list(self, kind, folder):
        (self.root / "class" / kind).mkdir(parents=True, exist_ok=True)
        (self.root / "class" / kind / folder.name).symlink_to(folder)
