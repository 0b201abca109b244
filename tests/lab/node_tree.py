# SPDX-License-Identifier: MIT
"""A saved tree with the shape of a real /sys: classes of links into devices/."""
import json
import os

from .rdmastat import rdmastat
from .simhca import PMA_FIELDS

BUS = "devices/pci0000:3a"
IB, VF, ROCE = "0000:3b:00.0", "0000:3b:00.2", "0000:5e:00.0"
EVERYTHING = ("--virtual-functions=all", "--collect=+cm")


def write(folder, files):
    """A dictionary is a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        if isinstance(value, dict):
            write(folder / name, value)
        else:
            (folder / name).write_text(f"{value}\n")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


def add_interface(root, parent, name, index, **files):
    folder = root / parent / "net" / name
    write(folder, {"ifindex": index, "iflink": index, "dev_port": 0, "operstate": "up",
                   "uevent": f"INTERFACE={name}\nIFINDEX={index}", **files})
    link(root / "class/net" / name, folder)
    return folder


def add_adapter(root, name, address, number, link_layer="InfiniBand"):
    function = root / BUS / address
    device = function / "infiniband" / name
    write(function, {"numa_node": 1, "config": "secret", "resource0": "secret",
                     "uevent": f"DRIVER=mlx5_core\nPCI_SLOT_NAME={address}"})
    write(device, {
        "fw_ver": "28.39.1002", "board_id": "MT_0000000838", "hca_type": "MT4123",
        "node_guid": f"0c42:a103:0000:000{number}", "node_desc": "secret",
        "ports": {"1": {
            "state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": link_layer,
            "rate": "100 Gb/sec (4X EDR)", "lid": hex(number), "sm_lid": "0x1", "sm_sl": 0,
            "counters": {field: number + n % 9 for n, field in enumerate(PMA_FIELDS)},
            "hw_counters": {"out_of_buffer": 10 + number, "lifespan": 10}}}})
    write(root / "bus/pci/drivers/mlx5_core", {})
    link(function / "driver", root / "bus/pci/drivers/mlx5_core")
    # As the kernel spells it, which is not the shortest way.
    (device / "device").symlink_to(f"../../../{address}")
    link(root / "class/infiniband" / name, device)
    return function


def make_node(root):
    """An InfiniBand adapter, a virtual function of it, and a RoCE adapter in a bond."""
    physical = add_adapter(root, "mlx5_0", IB, 1)
    add_interface(root, f"{BUS}/{IB}", "ib0", 2, mtu=4092)
    link(add_adapter(root, "mlx5_1", VF, 2) / "physfn", physical)
    add_adapter(root, "mlx5_2", ROCE, 3, "Ethernet")
    member = add_interface(root, f"{BUS}/{ROCE}", "eth0", 3, mtu=1500, speed=100000)
    link(member / "master", add_interface(root, "devices/virtual", "bond0", 4, mtu=9000,
                                          speed=200000, bonding={"mode": "802.3ad 4"}))
    add_interface(root, "devices/virtual", "unrelated0", 5, mtu=1500)
    return root


def files_of(root):
    return [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]


def links_to_text(root):
    for path, target in [(p, p.readlink()) for p in root.rglob("*") if p.is_symlink()]:
        path.unlink()
        path.write_text(str(target))


def pad_with_nuls(root):
    for path in files_of(root):
        path.write_bytes(path.read_bytes().ljust(4096, b"\0"))


def report(*flags, **popen):
    """The values of one report by name and labels, without its timing; and its messages."""
    done = rdmastat("--format=json", *flags, **popen)
    values = {}
    for sample in json.loads(done.stdout)["samples"]:
        labels = {key: text for key, text in sample.items()
                  if key not in ("name", "value", "unit", "kind", "type", "help", "time_ns")}
        values[sample["name"], *sorted(labels.items())] = sample["value"]
    del values["cycle_microseconds", ("scope", "self")]
    # Devices are read side by side, so their messages have no order.
    return values, "".join(sorted(done.stderr.splitlines(keepends=True)))


def named(values, name, device):
    """The labels and value of a device's series of that name."""
    return [{**dict(key[1:]), "value": value} for key, value in values.items()
            if key[0] == name and ("device", device) in key]
