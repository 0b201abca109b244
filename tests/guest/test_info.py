# SPDX-License-Identifier: MIT
"""The info group and DeviceName, against what `rdma` and `ip` show."""
import json
import re

import pytest

from lab import Collectd, SoftRoce, rdma, rdma_statistic, run
from lab.common import load_modules

FACT = re.compile(r"gauge-(firmware|board|adapter|driver|guid|pci_address|numa_node|interface)"
                  r"|bytes-mtu")


def facts(collectd, instance):
    return {series.split("/")[1]: collectd.latest(series) for series in collectd.series()
            if series.startswith(f"{instance}/") and FACT.search(series)}


def guid_of(device):
    return "0x" + rdma("dev", "show", device.name)[0]["node_guid"].replace(":", "")


def link(name):
    return json.loads(run("ip", "-j", "-d", "link", "show", name))[0]


def ports(cycle):
    return {series.split("/")[0] for series in cycle if series.endswith("/gauge-state")}


@pytest.fixture
def bond():
    """Soft-RoCE on a bond of two members, one of them active."""
    load_modules("crc32_generic", "dummy", "ib_uverbs", "rdma_rxe")
    run("modprobe", "bonding", "max_bonds=0")
    members = ["member0", "member1"]
    run("ip", "link", "add", "storage", "up", "type", "bond", "mode", "active-backup")
    for member in members:
        run("ip", "link", "add", member, "master", "storage", "type", "dummy")
    run("rdma", "link", "add", "rxe_bond", "type", "rxe", "netdev", "storage")
    yield "storage"
    run("rdma", "link", "delete", "rxe_bond")
    for name in ["storage", *members]:
        run("ip", "link", "delete", name)


def test_facts_come_at_once_and_again_after_a_rename(sim):
    device = sim(driver="acme")
    sim("function", physfn="sim0")
    firmware = rdma("dev", "show", device.name)[0]["fw"].replace(".", "_")
    # Its parent is no PCI function, and it has no interface.
    expected = dict.fromkeys([f"gauge-firmware_{firmware}", f"gauge-guid_{guid_of(device)}",
                              "gauge-board_simhca", "gauge-adapter_simhca", "gauge-driver_acme"], 1)
    with Collectd(interval=0.1) as collectd:
        collectd.wait_cycles(3, "sim0-port1/gauge-state")
        assert facts(collectd, "sim0") == expected
        device.rename("renamed")
        collectd.wait_cycles(3, "renamed-port1/gauge-state")
        assert facts(collectd, "renamed") == expected
    for name in "sim0", "renamed":
        sample, = collectd.samples(f"{name}/gauge-driver_acme")
        assert sample.interval == pytest.approx(60)
    for instance in "sim0-port1", "function", "function-port1":
        assert facts(collectd, instance) == {}
    assert collectd.warnings() == []


def test_a_port_has_its_interface_and_that_interfaces_mtu(rxe):
    run("ip", "link", "set", rxe.link, "mtu", 4321)
    interface = rdma("link", "show", f"{rxe.name}/1")[0]["netdev"]
    with Collectd(interval=0.1) as collectd:
        collectd.wait_cycles(2, "rxe0-port1/gauge-state")
    assert facts(collectd, "rxe0-port1") == {f"gauge-interface_{interface}": 1, "bytes-mtu": 4321}
    assert facts(collectd, "rxe0")[f"gauge-guid_{guid_of(rxe)}"] == 1


def test_a_name_by_guid_outlasts_a_rename(sim):
    device = sim(counters={"out_of_buffer": 1000})
    port = f"{guid_of(device)}-port1"
    with Collectd('DeviceName "guid"', interval=0.1) as collectd:
        collectd.wait_for(f"{port}/errors-out_of_buffer", 1000)
        device.rename("renamed")
        device.set_counters(out_of_buffer=3)
        collectd.wait_for(f"{port}/errors-out_of_buffer", 1003)
        collectd.fresh_cycle()
    assert ports(collectd.series()) == {port}
    assert (collectd.warnings(), collectd.notifications) == ([], [])


def test_a_name_by_interface_follows_its_rename(sim):
    sim("no_interface")
    with SoftRoce() as rxe, Collectd('DeviceName "netdev"', interval=0.1) as collectd:
        rxe.traffic(3)
        assert ports(collectd.fresh_cycle()) == {f"{rxe.link}-port1", "no_interface-port1"}
        run("ip", "link", "set", rxe.link, "down")
        run("ip", "link", "set", rxe.link, "name", "fabric0", "up")
        rxe.link = "fabric0"
        sent = rdma_statistic(rxe.name)["sent_pkts"]
        assert sent > 0
        collectd.wait_for("fabric0-port1/packets-tx", sent)
        assert ports(collectd.fresh_cycle()) == {"fabric0-port1", "no_interface-port1"}


def test_a_bond_keeps_its_name_through_a_failover(bond):
    options = 'DeviceName "netdev"\nCollectInterval "info" 0.1'
    with Collectd(options, interval=0.1) as collectd:
        for member in "member0", "member1":
            run("ip", "link", "set", bond, "type", "bond", "active_slave", member)
            assert link(bond)["linkinfo"]["info_data"]["active_slave"] == member
            collectd.wait_cycles(2, f"{bond}-port1/gauge-state")
    assert ports(collectd.series()) == {f"{bond}-port1"}
    assert facts(collectd, f"{bond}-port1") == {f"gauge-interface_{bond}": 1,
                                                "bytes-mtu": link(bond)["mtu"]}
