# SPDX-License-Identifier: MIT
"""The tables of docs/prometheus.md, against the real node_exporter on one tree."""
import itertools
import re

import pytest

from lab import CHECKOUT
from lab.listener import Listener, parse_metrics
from lab.servers import InfinibandCollector
from lab.simhca import PMA_FIELDS
from lab.tree import LinkedTree

MANUAL = (CHECKOUT / "docs/prometheus.md").read_text()
TESTED, LATER = re.findall(r"^\| `node_infiniband_…`.*\n.*\n((?:\|.*\n)+)", MANUAL, re.MULTILINE)
FACTS = re.findall(r"^\| `info`, its label `(\w+)` \| `(\w+)`, its label `(\w+)`", TESTED, re.M)
WIDE_FILES = ["port_rcv_data_64", "port_xmit_data_64", "port_rcv_packets_64",
              "port_xmit_packets_64", "port_unicast_rcv_packets", "port_unicast_xmit_packets",
              "port_multicast_rcv_packets", "port_multicast_xmit_packets"]
TRAFFIC = ["port_data_received_bytes_total", "port_data_transmitted_bytes_total",
           "port_packets_received_total", "port_packets_transmitted_total"]
# Narrowest first, so that each gets a value of its own below its ceiling.
FIELDS = [*sorted(PMA_FIELDS, key=lambda name: PMA_FIELDS[name] or 64), "port_rcv_discards"]


def names_in(table):
    return {theirs: ours for left, ours in re.findall(r"^\| (.*) \| `(\w+)` \|$", table, re.M)
            for theirs in re.findall(r"`(\w+)`", left)}


def by_name(values, prefix=""):
    return [(name.partition("{")[0].removeprefix(prefix), dict(re.findall(r'(\w+)="(.*?)"', name)),
             value) for name, value in values.items() if name.startswith(prefix)]


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """What node_exporter and we give, as lists of a name, its labels and its value."""
    tree = LinkedTree(tmp_path_factory.mktemp("sys"))
    counts = dict(zip(FIELDS, itertools.count(1)))
    driver = {name.removeprefix("rdma_driver_").removesuffix("_total"): 9
              for name in names_in(LATER).values()}

    def add(name, counters=counts, **files):
        tree.add_device(name, f"function-{name}", counters=counters, **files)
        tree.write(name, None, fw_ver="28.39.1002", board_id=f"MT_{name}", hca_type="MT4129")

    add("plain", ports=(1, 2), hw_counters=driver)
    add("roce", link_layer="Ethernet", lid="0x0")
    tree.add_interface("eth0", "function-roce", speed=100000)
    tree.write("roce", gid_attrs={"ndevs": {"0": "eth0"}})
    add("full", {**counts, "link_downed": 255})
    add("down", state="1: DOWN", phys_state="3: Disabled", rate="10 Gb/sec (4X SDR)")
    add("legacy", {name: None if "cast" in name else count for name, count in counts.items()},
        driver="mlx4_core", counters_ext=dict(zip(WIDE_FILES, itertools.count(2**40))))
    add("virtual")
    (tree.function("function-virtual", "mlx5_core") / "physfn").symlink_to("../function-plain")
    with (InfinibandCollector(tree.root) as exporter,
          Listener("--sysfs-root", tree.root, "--virtual-functions=all", "-t60", 0.1) as listener):
        # A saturated counter is given once.
        ours = listener.wait_value('rdma_port_link_downed_total{device="full",port="1"}', None)
        return by_name(parse_metrics(exporter.metrics()), "node_infiniband_"), by_name(ours)


def test_the_table_has_exactly_node_exporters_names(both):
    assert {name for name, _, _ in both[0]} == {"info", *names_in(TESTED)}


def test_each_value_is_ours_too_but_for_the_false_ones(both):
    theirs, ours = both
    values = {(name, labels.get("device"), labels.get("port")): value
              for name, labels, value in ours}
    table, differing = names_in(TESTED), {}
    for name, labels, value in theirs:
        if name != "info" and values.get((table[name], labels["device"], labels["port"])) != value:
            differing.setdefault(labels["device"], set()).add(name)
    # Its adapter answers these from the physical port, whose function has them.
    assert differing.pop("virtual") == {name for name in table if re.search(
        "error|link_downed|discards|dropped|wait", name)}
    assert differing == {"full": {"link_downed_total"}, "down": {"rate_bytes_per_second"},
                         "legacy": set(TRAFFIC)}
    assert ("rdma_port_saturated", {"device": "full", "port": "1", "counter": "link_downed"},
            1) in ours


def test_each_fact_is_ours_too(both):
    theirs, ours = both
    facts = [labels for name, labels, _ in theirs if name == "info"]
    assert len(facts) == 6
    for labels in facts:
        assert labels.keys() == {"device", *(label for label, _, _ in FACTS)}
        for label, name, our_label in FACTS:
            assert (name, {"device": labels["device"], our_label: labels[label]}, 1) in ours


def test_our_names_for_what_later_releases_add(both):
    assert {name for name, _, value in both[1]
            if name.startswith("rdma_driver_") and value == 9} == set(names_in(LATER).values())
