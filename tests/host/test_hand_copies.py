# SPDX-License-Identifier: MIT
"""Trees as people copy them: the same report where the data is there, and the cause where not."""
import shutil
import subprocess

import pytest

from lab import Collectd
from lab.node_tree import (BUS, IB, ROCE, VF, files_of, links_to_text, make_node, named,
                           pad_with_nuls, report)
from lab.rdmastat import rdmastat

PORT = f"{BUS}/{IB}/infiniband/mlx5_0/ports/1"


@pytest.fixture
def node(tmp_path):
    return make_node(tmp_path / "host/sys")


@pytest.fixture
def clean(node):
    values, messages = read(node)
    assert messages == ""
    assert named(values, "interface_info", "mlx5_2")[0]["interface"] == "bond0"
    assert named(values, "driver_info", "mlx5_0")[0]["driver"] == "mlx5_core"
    assert named(values, "rx_bytes", "mlx5_1") and not named(values, "symbol_error", "mlx5_1")
    return values, messages


def read(root):
    return report("--sysfs-root", root)


def shell(command, folder):
    subprocess.run(command, shell=True, cwd=folder, stderr=subprocess.DEVNULL)


def end_lines_with_crlf(root):
    for path in files_of(root):
        path.write_bytes(path.read_bytes().rstrip(b"\n").replace(b"\n", b"\r\n") + b"\r\n")


def drop_litter(root):
    for folder in [path for path in root.rglob("*") if path.is_dir() and not path.is_symlink()]:
        for name in (".DS_Store", "._state", "README", "Thumbs.db"):
            (folder / name).write_text("litter\n")
    for name in ("bonding_masters", "notes.txt"):
        (root / "class/infiniband" / name).write_text("bond0\n")
    (root / "class/infiniband/__MACOSX").mkdir()


@pytest.mark.parametrize("command", [
    "cp -r sys copy", "cp -a sys copy", "cp -rL sys copy",
    "mkdir copy; cp -rL sys/class copy",
    "mkdir copy; tar c sys | tar x -C copy",
    # Unlike cp, tar does not notice that it goes round in a circle.
    "mkdir copy; tar ch --exclude='device/infiniband/*/*' --exclude='physfn/*' sys/class"
    " | tar x -C copy",
    "mkdir -p copy/sosreport-node1-2026/proc; cp -a sys copy/sosreport-node1-2026",
    "cp -rL sys/class copy",
])
def test_copies_by_real_tools(node, clean, command):
    shell(command, node.parent)
    shutil.rmtree(node)
    assert read(node.parent / "copy") == clean


@pytest.mark.parametrize("changes", [
    [links_to_text], [pad_with_nuls], [end_lines_with_crlf], [drop_litter],
    [drop_litter, links_to_text, end_lines_with_crlf, pad_with_nuls],
], ids=lambda changes: "+".join(change.__name__ for change in changes))
def test_damage_that_loses_nothing(node, clean, changes):
    for change in changes:
        change(node)
    assert read(node) == clean


@pytest.mark.parametrize("place", ["..", "../..", "class", "class/infiniband", "class/infiniband/"])
def test_the_option_may_point_above_or_below_the_root(node, clean, place):
    assert read(f"{node}/{place}") == clean


@pytest.mark.parametrize("name", ["infiniband", "from the cluster"])
def test_the_devices_alone_under_any_name(node, clean, tmp_path, name):
    shell(f"cp -rL {node}/class/infiniband '{name}'", tmp_path)
    shutil.rmtree(node / "class/net")
    assert read(tmp_path / name) == read(node)
    with Collectd(f'SysfsRoot "{tmp_path / name}"\nDeviceName "pci"') as collectd:
        collectd.wait_for("0000_3b_00_0-port1/gauge-lid", 1)


def test_places_that_cannot_be_taken_for_a_root(node, tmp_path):
    device = node / "class/infiniband/mlx5_0"
    assert "is one device; name the directory that holds it" in rdmastat(
        "--sysfs-root", device, status=2).stderr
    make_node(tmp_path / "second")
    assert "holds 2 saved trees; name one" in rdmastat("--sysfs-root", tmp_path, status=2).stderr


@pytest.mark.parametrize("as_text", [False, True])
def test_links_of_the_class_without_their_devices(node, tmp_path, as_text):
    shell(f"cp -r {node}/class/infiniband copy", tmp_path)
    if as_text:
        links_to_text(tmp_path / "copy")
    _, messages = read(tmp_path / "copy")
    assert (f"lacks the target of the link class/infiniband/mlx5_0 -> ../../{BUS}/{IB}/infiniband/"
            "mlx5_0 (and of 2 like it), so nothing of that device can be read") in messages


def test_devices_without_their_functions(node, clean, tmp_path):
    shell(f"mkdir copy; cp -rH {node}/class/infiniband/* copy", tmp_path)
    values, messages = read(tmp_path / "copy")
    assert f"class/infiniband/mlx5_0/device -> ../../../{IB} (and of 2 like it)" in messages
    assert "a virtual function passes for a physical one" in messages
    for name in ("rx_bytes", "out_of_buffer", "pci_address_info", "firmware_info"):
        assert named(values, name, "mlx5_0") == named(clean[0], name, "mlx5_0") != []


def test_driver_and_physfn_need_no_target(node, clean):
    shutil.rmtree(node / "bus")
    (node / BUS / VF / "physfn").unlink()
    (node / BUS / VF / "physfn").symlink_to("../0000:00:00.0")
    assert read(node) == clean


def test_a_member_without_its_bond(node):
    shutil.rmtree(node / "devices/virtual")
    _, messages = read(node)
    assert messages.count("\n") == 1
    assert "eth0/master -> ../../../../virtual/net/bond0, so a bond is taken for one" in messages


def test_an_interface_that_is_only_a_link(node):
    (node / "class/net/eth0").unlink()
    (node / "class/net/eth0").symlink_to(f"../../devices/elsewhere/{ROCE}/net/eth0")
    assert "so that interface's speed, MTU and bond may be missing" in read(node)[1]


@pytest.mark.parametrize("content", [b"", bytes(4096)], ids=["empty", "padded"])
@pytest.mark.parametrize("file, series, message", [
    ("counters/symbol_error", "symbol_error", "cannot read counters/symbol_error"),
    ("state", "state", "cannot read the port's state"),
    ("rate", "link_rate", "cannot read the link's rate"),
])
def test_a_file_whose_read_failed_gives_no_value(node, clean, content, file, series, message):
    (node / PORT / file).write_bytes(content)
    values, messages = read(node)
    assert named(clean[0], series, "mlx5_0") and not named(values, series, "mlx5_0")
    assert f"{message}: the file is empty" in messages


def test_text_links_that_go_round_in_a_circle(node, clean):
    (node / "class/infiniband/circle").write_text("../infiniband/circle")
    values, messages = read(node)
    assert "class/infiniband/circle -> ../infiniband/circle" in messages
    assert named(values, "rx_bytes", "mlx5_0") == named(clean[0], "rx_bytes", "mlx5_0")
