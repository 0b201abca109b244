# SPDX-License-Identifier: MIT
"""The info group and DeviceName, on saved trees that have PCI functions and interfaces."""
import itertools
import json
import re

import pytest

from lab import Collectd
from lab.rdmastat import rdmastat

ADDRESS = "0000:3b:00.0"
GUID = "0x0c42a10300a1b2c3"
ADAPTER = {"fw_ver": "28.39.1002", "board_id": "MT_0000000838", "hca_type": "MT4129",
           "node_guid": "0c42:a103:00a1:b2c3"}
NAMES = {"kernel": "mlx5_0", "pci": ADDRESS, "guid": GUID, "netdev": "ib0"}
FACT = re.compile(r"gauge-(firmware|board|adapter|driver|guid|pci_address|numa_node|interface)"
                  r"|bytes-mtu")

_indexes = itertools.count(2)


def put(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in files.items():
        (folder / name).write_text(f"{value}\n")


def add_adapter(tree, name, function, ports=(1,), **files):
    """Return the folder of its parent function."""
    for port in ports:
        tree.add_port(name, port, counters={"symbol_error": 7})
    tree.write(name, None, **files)
    parent = tree.root / "devices" / function
    if not parent.exists():
        put(parent)
        put(tree.root / "bus/pci/drivers/acme")
        (parent / "driver").symlink_to("../../bus/pci/drivers/acme")
    (tree.device(name) / "device").symlink_to(f"../../../devices/{function}")
    return parent


def add_interface(tree, function, name, mtu=1500, dev_port=0, **files):
    """Return its folder. The function "virtual" has those that belong to no hardware."""
    index = next(_indexes)
    folder = tree.root / "devices" / function / "net" / name
    put(folder, **{"ifindex": index, "iflink": index, "mtu": mtu, "dev_port": dev_port, **files})
    put(tree.root / "class/net")
    (tree.root / "class/net" / name).symlink_to(f"../../devices/{function}/net/{name}")
    return folder


def add_master(tree, name, members, kind):
    master = add_interface(tree, "virtual", name, mtu=9000)
    put(master / kind)
    for member in members:
        (member / "master").symlink_to(f"../../../virtual/net/{name}")


@pytest.fixture
def node(tree):
    """One adapter of which everything is known."""
    put(add_adapter(tree, "mlx5_0", ADDRESS, **ADAPTER), numa_node=1)
    add_interface(tree, ADDRESS, "ib0", mtu=4092)
    return tree


def running(tree, options=""):
    return Collectd(f"{tree.option}\n{options}", interval=0.05)


def published(tree, options=""):
    """The newest value of every series of the first few cycles, which raise no warning."""
    with running(tree, options) as collectd:
        collectd.fresh_cycle()
    assert collectd.warnings() == []
    return {series: collectd.latest(series) for series in collectd.series()}


def facts(values):
    return {series: value for series, value in values.items() if FACT.search(series)}


def ports(values):
    return {series.split("/")[0] for series in values if series.endswith("/gauge-state")}


def report(tree, form, *flags):
    return rdmastat(f"--sysfs-root={tree.root}", f"--format={form}", *flags).stdout


def reduced(name):
    return re.sub(r"\W", "_", name)


def test_every_fact_is_a_series_once_a_minute(node):
    with running(node) as collectd:
        collectd.wait_cycles(5)
    found = facts({series: collectd.samples(series) for series in collectd.series()})
    assert {series: [sample.value for sample in each] for series, each in found.items()} == {
        "mlx5_0/gauge-firmware_28_39_1002": [1], "mlx5_0/gauge-board_MT_0000000838": [1],
        "mlx5_0/gauge-adapter_MT4129": [1], "mlx5_0/gauge-driver_acme": [1],
        f"mlx5_0/gauge-guid_{GUID}": [1], "mlx5_0/gauge-pci_address_0000_3b_00_0": [1],
        "mlx5_0/gauge-numa_node": [1], "mlx5_0-port1/gauge-interface_ib0": [1],
        "mlx5_0-port1/bytes-mtu": [4092]}
    assert {round(each[0].interval) for each in found.values()} == {60}


def test_the_group_is_chosen_as_any_other(node):
    assert facts(published(node, 'Collect "port"')) == {}
    with running(node, 'Collect "info"') as collectd:
        collectd.wait_for("mlx5_0/gauge-numa_node")
        collectd.wait_cycles(2)
    alone = dict.fromkeys(collectd.series())
    assert len(facts(alone)) == 9 and not ports(alone)


def test_labelled_formats_have_the_text_as_it_is(node):
    texts = {"firmware": "28.39.1002", "board": "MT_0000000838", "adapter": "MT4129",
             "driver": "acme", "guid": GUID, "pci_address": ADDRESS, "interface": "ib0"}
    lines = dict(re.findall(r"^rdma_(\w+)_info\{(.*)\} 1$", report(node, "prometheus"), re.M))
    in_json = {sample["name"]: sample for sample in json.loads(report(node, "json"))["samples"]
               if sample["scope"] == "info"}
    assert lines.keys() == texts.keys()
    assert lines["firmware"] == 'device="mlx5_0",firmware="28.39.1002"'
    for fact, text in texts.items():
        assert {'device="mlx5_0"', f'{fact}="{text}"'} <= set(lines[fact].split(","))
        sample = in_json[f"{fact}_info"]
        assert (sample["device"], sample[fact], sample["value"]) == ("mlx5_0", text, 1)


def test_missing_facts_are_left_out(tree):
    tree.add_port("bare")
    # The kernel's words for no firmware and no NUMA node.
    put(add_adapter(tree, "soft", "platform.0", fw_ver="", board_id="rev A/2"), numa_node=-1)
    assert facts(published(tree)) == {"soft/gauge-board_rev_A_2": 1, "soft/gauge-driver_acme": 1}


def test_a_virtual_function_has_facts_only_when_all_of_it_is_read(node):
    (node.root / "devices" / ADDRESS / "physfn").symlink_to(".")
    assert facts(published(node)) == {}
    assert len(facts(published(node, 'VirtualFunctions "all"'))) == 9


def test_each_port_has_its_own_interface(tree):
    add_adapter(tree, "mlx4_0", ADDRESS, ports=(1, 2, 3))
    # A partition's interface has its parent's dev_port, and its parent's index as iflink.
    add_interface(tree, ADDRESS, "a_partition", iflink=1)
    add_interface(tree, ADDRESS, "second", mtu=2044, dev_port=1)
    add_interface(tree, ADDRESS, "the_first", mtu=4092)
    add_interface(tree, ADDRESS, "z_partition", iflink=1)
    add_interface(tree, "virtual", "by_gid", mtu=1500)
    for port in 1, 3:
        tree.write("mlx4_0", port, gid_attrs={"ndevs": {"0": "by_gid"}})
    assert {name: value for name, value in facts(published(tree)).items() if "-port" in name} == {
        "mlx4_0-port1/gauge-interface_the_first": 1, "mlx4_0-port1/bytes-mtu": 4092,
        "mlx4_0-port2/gauge-interface_second": 1, "mlx4_0-port2/bytes-mtu": 2044,
        "mlx4_0-port3/gauge-interface_by_gid": 1, "mlx4_0-port3/bytes-mtu": 1500}


@pytest.mark.parametrize("choice, name", NAMES.items(), ids=NAMES)
def test_the_chosen_name_is_in_series_and_labels(node, choice, name):
    instances = {series.split("/")[0] for series in published(node, f'DeviceName "{choice}"')}
    assert instances == {"host-self", reduced(name), f"{reduced(name)}-port1"}
    flag = f"--device-name={choice}"
    assert set(re.findall(r'device="(.*?)"', report(node, "prometheus", flag))) == {name}
    assert set(re.findall(r"device=([^, ]*)", report(node, "influx", flag))) == {name}
    assert set(re.findall(r'"device":"(.*?)"', report(node, "json", flag))) == {name}


def test_an_unknown_choice_is_refused_with_the_known_ones(node):
    status, log = running(node, 'DeviceName "serial"').check()
    assert status != 0 and all(choice in log for choice in NAMES)
    assert "netdev" in rdmastat("--device-name=serial", status=2).stderr


@pytest.mark.parametrize("choice", ["pci", "guid", "netdev"])
def test_a_missing_or_shared_name_gives_way_to_the_kernels(node, choice):
    node.add_port("bare")
    add_adapter(node, "soft", "platform.0")
    for twin in "twin_a", "twin_b":
        add_adapter(node, twin, "0000:5e:00.0", node_guid="0000:0000:0000:0001")
    add_interface(node, "0000:5e:00.0", "shared")
    assert ports(published(node, f'DeviceName "{choice}"')) == {
        f"{name}-port1" for name in [reduced(NAMES[choice]), "bare", "soft", "twin_a", "twin_b"]}


@pytest.mark.parametrize("choice, written", [
    ("netdev", "mlx5_0"), ("netdev", "ib0:1"), ("netdev", "/^ib[0-9]:1$/"), ("guid", GUID),
    ("pci", "mlx5_0:1"), ("pci", ADDRESS), ("pci", f"{ADDRESS}:1")])
def test_port_and_expect_rate_match_either_name(node, choice, written):
    node.add_port("other")
    values = published(node, f'DeviceName "{choice}"\nPort "{written}"\nExpectRate "{written}" 200')
    port = f"{reduced(NAMES[choice])}-port1"
    assert ports(values) == {port}
    assert values[f"{port}/gauge-link_degraded"] == 1


def test_totals_carry_on_through_the_rename_of_an_interface(node):
    with running(node, 'DeviceName "netdev"\nCollectInterval "info" 0.05') as collectd:
        collectd.wait_for("ib0-port1/errors-symbol_error", 7)
        node.write("mlx5_0", counters={"symbol_error": 2})
        collectd.wait_for("ib0-port1/errors-symbol_error", 9)

        interfaces = node.root / "devices" / ADDRESS / "net"
        (node.root / "class/net/fabric0").symlink_to(interfaces / "fabric0")
        (interfaces / "ib0").rename(interfaces / "fabric0")
        (node.root / "class/net/ib0").unlink()
        assert collectd.wait_for("fabric0-port1/errors-symbol_error") == 9
        assert ports(collectd.fresh_cycle()) == {"fabric0-port1"}
    assert collectd.notifications == []


def test_a_bond_names_its_device_through_a_failover_and_a_bridge_does_not(tree):
    add_adapter(tree, "mlx5_bond_0", ADDRESS)
    add_master(tree, "storage", [add_interface(tree, ADDRESS, "eth0"),
                                 add_interface(tree, "0000:3b:00.1", "eth1")], "bonding")
    add_adapter(tree, "mlx5_2", "0000:5e:00.0")
    add_master(tree, "br0", [add_interface(tree, "0000:5e:00.0", "eth2")], "bridge")
    with running(tree, 'DeviceName "netdev"\nCollectInterval "info" 0.05') as collectd:
        for active in "eth0", "eth1":
            tree.write("mlx5_bond_0", gid_attrs={"ndevs": {"0": active}})
            collectd.fresh_cycle()
    assert ports(collectd.series()) == {"storage-port1", "eth2-port1"}
