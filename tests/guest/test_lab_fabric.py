# SPDX-License-Identifier: MIT
"""The guest's fabric is what it was told to be, as infiniband-diags see it through ib_umad."""
import pytest

from lab import perfquery
from lab.attributes import COUNTERS
from lab.simfabric import SimFabric
from lab.topology import fat_tree

# For requests that get no reply. The tools try three times.
BRIEFLY = ("-t", 50)


def test_cables_and_lids(sim):
    tree = fat_tree(4, 2, "4xNDR", spare_ports=1)
    tree.set_rate("leaf0", 3, "2xEDR")
    tree.describe("leaf1", b'a"b\nc\xff'.ljust(64, b"x"))
    device = sim()
    with SimFabric(tree, device) as fabric:
        guid, activity = fabric.sminfo()
        assert guid == tree.nodes["host0"].guid + 1
        fabric.set_counters("leaf1", 1, symbol_error=9)
        fabric.reboot("leaf1")
        fabric.move("leaf0", 2, "leaf1", 5)
        fabric.retrain("host1", 1, "1xHDR")
        fabric.link("leaf0", 5, "spine0", 5, "4xQDR")
        fabric.unlink("leaf0", 4)
        fabric.renumber()
        assert fabric.sminfo()[1] > activity + len(tree.far_ends)

        found = fabric.ibnetdiscover()
        assert found.far_ends == fabric.topology.far_ends
        assert found.rates == fabric.topology.rates
        assert found.lids == {name: fabric.lid(name) for name in tree.nodes}
        assert found.descriptions["leaf1"] == 'a"b c '.ljust(64, "x")
        port = fabric.smpquery("portinfo", (1,), 5)
        assert (port["LinkWidthActive"], port["LinkWidthEnabled"]) == ("1X", "1X or 4X or 2X")
        assert (device.sysfs / "ports/1/rate").read_text() == "50 Gb/sec (1X HDR)\n"
        assert perfquery(device.name)["link_downed"] == 2
        assert fabric.ibqueryerrors() == {
            **{end: {"link_downed": 1} for end in [
                ("host2", 1), ("host3", 1), ("spine0", 3), ("spine0", 4), ("leaf0", 2),
                ("leaf1", 5), ("leaf0", 4), ("spine0", 2)]},
            ("host1", 1): {"link_downed": 2}}

        fabric.unlink("host1", 1)
        assert (device.sysfs / "ports/1/state").read_text() == "1: DOWN\n"
        assert fabric.smpquery("portinfo", ())["PhysLinkState"] == "Polling"
        # The wire outlives its device, and serves the next.
        device.recreate()
        fabric.attach("host1", device)
        fabric.relink("host1", 1)
        assert fabric.smpquery("nodeinfo", (1,))["LocalPort"] == 5


def redirected_perfquery(fabric, *words):
    """The fields and the MADs of a whole run of perfquery on a PMA that redirects.

    libibmad follows a redirection with the same transaction id. ib_umad hands over a reply before
    it retires the request, and refuses that id in between, which ends the tool.
    """
    for _ in range(20):
        try:
            with fabric.recording() as mads:
                return fabric.perfquery(*words), mads
        except AssertionError as error:
            if "send failed; Invalid argument" not in str(error):
                raise
    pytest.fail("ib_umad refused a request in every run of perfquery")


def test_counters(sim):
    counts = {name: place for place, name in enumerate(COUNTERS, 1)}
    with SimFabric(fat_tree(4, 2), sim()) as fabric:
        fabric.set_counters("leaf1", 2, **counts)
        shown = {}
        for flags in ([], ["-x"], ["-E"], ["-D"], ["-T"]):
            fields = fabric.perfquery("leaf1", 2, *flags)
            if not flags:
                # libibmad's table lacks this field's byte swap, so it shows its neighbour.
                del fields["qp1_dropped"]
            assert {name: value for name, value in fields.items()
                    if value != counts.get(name, value)} == {}, flags
            shown.update(fields)
        assert shown.keys() >= counts.keys()
        assert fabric.perfquery("leaf1", 2, "-c")["Tick"] == 7

        fabric.configure("leaf1", pma="extended", redirect="qp")
        fabric.set_counters("leaf1", 2, symbol_error=70000)
        fields, mads = redirected_perfquery(fabric, "leaf1", 2)
        assert fields["symbol_error"] == 65535
        assert mads.by("attribute", "outcome", "target") == {
            ("ClassPortInfo", "redirected", "leaf1"): 1, ("ClassPortInfo", "answered", "leaf1"): 1,
            ("PortCounters", "answered", "leaf1"): 1}
        assert "symbol_error" not in redirected_perfquery(fabric, "leaf1", 2, "-x")[0]
        fabric.configure("leaf1", pma="wide_errors", redirect="lid")
        fabric.clear_counters("leaf1", 2)
        fabric.add_counters("leaf1", 2, symbol_error=1)
        assert redirected_perfquery(fabric, "leaf1", 2)[0]["symbol_error"] == 1
        assert redirected_perfquery(fabric, "leaf1", 2, "-x")[0]["symbol_error"] == 70001


def test_keys_loss_and_queues(sim):
    with SimFabric(fat_tree(4, 2), sim(), m_key=0x1234) as fabric:
        assert fabric.smpquery("portinfo", "leaf0", 0, "-K")["Mkey"] == 0x1234
        fabric.configure("leaf0", m_key_level=1)
        assert fabric.smpquery("portinfo", "leaf0", 0, "-K")["Mkey"] == 0
        fabric.configure(["leaf0", "host1"], m_key_level=2)
        with fabric.recording() as mads:
            for path in ((), (1,)):
                with pytest.raises(AssertionError, match="failed"):
                    fabric.smpquery("nodeinfo", path, *BRIEFLY)
        assert mads.by("outcome").keys() == {"refused"}
        assert mads.by("target") == {"host1": 1, "leaf0": fabric.violations("leaf0")}
        assert (fabric.smpquery("portinfo", "leaf0", 0, "-y", 0x1234)["MkeyViolations"]
                == fabric.violations("leaf0"))
        fabric.configure(["leaf0", "host1"], m_key=0)

        fabric.lose("leaf1", attribute="PortCounters")
        with fabric.recording() as mads, pytest.raises(AssertionError, match="failed"):
            fabric.perfquery("leaf1", 1, *BRIEFLY)
        assert mads.by("attribute", "outcome").keys() == {("ClassPortInfo", "answered"),
                                                          ("PortCounters", "lost")}

        # It asks for all of a switch's ports at once.
        fabric.configure("spine0", queue=2, delay=0.1)
        with fabric.recording() as mads:
            fabric.tool("ibnetdiscover", "-o", 16, "-t", 300)
        answered = mads.where(target="spine0", outcome="answered")
        assert answered.most_in_flight() == 2
        assert mads.where(outcome="queue_full").by("target").keys() == {"spine0"}
        assert all(mad.ended - mad.time > 0.099 for mad in answered)
