# SPDX-License-Identifier: MIT
"""`rdmastat fabric` on ibsim with real OpenSM."""
import re
import shlex

import pytest

from lab.fabric_poller import CRITICAL, OK, UNKNOWN, WARNING, Verdict, watch_fabric
from lab.ibsim import Ibsim
from lab.topology import Topology, fat_tree


@pytest.fixture
def fabric():
    with Ibsim(fat_tree(4, 4, spare_ports=1)) as running:
        yield running


def judge(fabric, *words, status):
    done = fabric.rdmastat("fabric", 0, "--format", "json", *words, status=status)
    return Verdict(done.stdout, fabric.topology)


def test_a_clean_fabric(fabric):
    with fabric.recording() as mads:
        done = fabric.rdmastat("fabric", 0.1)
    assert (done.stdout, done.stderr) == ("RDMA FABRIC OK - 16 links on 6 switches\n", "")
    assert len(fabric.ibnetdiscover().far_ends) == 2 * 16
    assert mads.by("method").keys() == {"get"}


def test_each_bad_link_once_by_its_two_ends_and_worst_first():
    tree = fat_tree(8, 4)
    tree.set_rate("leaf1", 5, "2xHDR")
    tree.set_rate("leaf2", 1, "1xHDR")
    with Ibsim(tree) as fabric:
        def go_wrong():
            fabric.unlink("leaf3", 1)
            fabric.set_counters("leaf2", 6, port_rcv_errors=900, local_physical_errors=800)
            fabric.set_counters(*tree.far_ends["leaf2", 6], port_rcv_errors=30)
            fabric.set_counters("leaf1", 1, port_xmit_discards=5000)
            fabric.set_counters("leaf1", 2, port_rcv_errors=502)
            fabric.set_counters("leaf1", 3, port_xmit_wait=4_000_000_000)
            fabric.set_counters("leaf1", 4, port_xmit_wait=50)

        fabric.set_counters("leaf1", 2, port_rcv_errors=500)
        fabric.set_counters("leaf0", 3, symbol_error=4000)
        status, output, _ = watch_fabric("--format", "json", meanwhile=go_wrong,
                                         **fabric.popen_arguments())
    verdict = Verdict(output, tree)
    assert status == CRITICAL
    assert verdict.links == [{end, tree.far_ends[end]} for end in [
        ("leaf3", 1), ("leaf2", 1), ("leaf1", 5), ("leaf2", 6), ("leaf1", 1), ("leaf1", 2),
        ("leaf0", 3), ("leaf1", 3)]]
    assert [finding[:2] for finding in verdict.findings] == [
        ("link_down", "critical"), ("errors_rising", "note"), *[("link_degraded", "warning")] * 2,
        *[("errors_rising", "warning")] * 3, ("errors_rising", "note"), ("earlier_errors", "note"),
        ("congested", "note")]
    assert re.fullmatch(r"port_rcv_errors rose by 900 to 900 in [\d.]+ s; its causes so far: "
                        "local_physical_errors=800",
                        verdict.detail("errors_rising", "warning", ("leaf2", 6))["evidence"])
    assert "rose by 2 to 502" in verdict.detail("errors_rising", "note", ("leaf1", 2))["evidence"]
    assert verdict.report["summary"] == ("1 down, 2 degraded, 2 erring; worst: leaf3 port 1 <-> "
                                         "host12 mlx5_0 port 1 (32 links on 6 switches)")


def test_a_profiles_limits_and_the_blames_that_are_judged(fabric, tmp_path):
    def go_wrong():
        fabric.set_counters("leaf1", 1, port_xmit_discards=5000)
        fabric.set_counters("leaf2", 1, port_rcv_errors=2)
        fabric.set_counters("leaf3", 1, symbol_error=200)

    profile = tmp_path / "profile.cfg"
    profile.write_text('format = 1;\nports = ( { count = 8; } );\n'
                       'limits = ( { counter = "port_rcv_errors"; critical = 2; } );\n')
    status, output, shown = watch_fabric("--profile", profile, "--judge", "hardware",
                                         "--fabric-rate", 100, meanwhile=go_wrong,
                                         **fabric.popen_arguments())
    assert status == CRITICAL
    assert re.findall(r"^(leaf\d) port 1 <-> host\d mlx5_0 port 1$", output, re.M) == [
        "leaf2", "leaf3", "leaf1"]
    words = " ".join(output.split())
    assert re.search(r"WARNING at leaf3 port 1, symbol_error rose by 200 .*? a bit error rate",
                     words)
    assert re.search(r"port_xmit_discards rose by 5000 to 5000 in [\d.]+ s \(not judged\)", words)
    assert re.search(r"\d+ nodes found.*\d+ of \d+ ports read", shown, re.S)
    assert "rdmastat:" not in shown and shown.endswith("\r\x1b[K")


def test_what_happened_before_the_run(fabric):
    fabric.unlink("leaf3", 1)
    verdict = judge(fabric, status=CRITICAL)
    assert verdict.links == [{("leaf3", 1)}]
    assert "\nleaf3 port 1 <-> unknown\n" in fabric.rdmastat("fabric", 0, status=CRITICAL).stdout

    # A node that has rebooted is not worth a line.
    fabric.relink("leaf3", 1)
    assert fabric.rdmastat("fabric", 0).stdout.count("\n") == 1
    assert "earlier errors: link_downed=1" in fabric.rdmastat("fabric", 0, "--verbose").stdout

    ends = [end for end in fabric.topology.switch_ports() if end.name.startswith("leaf")]
    for count, end in enumerate(ends, 1):
        fabric.set_counters(*end, symbol_error=count)
    output = fabric.rdmastat("fabric", 0).stdout
    assert output.startswith(
        "RDMA FABRIC OK - 16 links on 6 switches; notes: 16 with earlier errors\n")
    assert list(map(int, re.findall(r"symbol_error=(\d+)", output))) == list(range(16, 6, -1))
    assert output.endswith("With --verbose, the notes on 6 more are listed too.\n")
    assert fabric.rdmastat("fabric", 0, "--quiet").stdout == output.partition("\n")[0] + "\n"


def test_the_command_that_clears_a_saturated_counter_clears_only_that(fabric):
    fabric.set_counters("leaf2", 3, link_error_recovery=255, symbol_error=9)
    fix = judge(fabric, status=WARNING).detail("counter_saturated", "warning", ("leaf2", 3))["fix"]
    fabric.run(*shlex.split(fix.rpartition(": ")[2]))
    assert fabric.perfquery("leaf2", 3).items() >= {
        "link_error_recovery": 0, "symbol_error": 9}.items()
    judge(fabric, status=OK)


def test_what_cannot_be_read_is_never_okay(fabric):
    fabric.lose("leaf2", attribute="PortCountersExtended")
    assert judge(fabric, "--judge", "hardware", status=UNKNOWN).findings[0] == (
        "switch_silent", "unknown", ("leaf2", 0))
    fabric.lose("leaf2")
    assert judge(fabric, status=UNKNOWN).findings == [
        ("peer_silent", "unknown", (spine, 3)) for spine in ("spine0", "spine1")]
    for words, cause in [(("--fabric-port", "mlx5_9"), "finds no such InfiniBand port"),
                         (("--collect", "port"), "takes neither --collect nor --counter"),
                         (("--port", "mlx5_1"), "with --fabric-port, not --port"),
                         (("--state", "x"), "--state does not go with fabric"),
                         (("--fabric-shard", "1023=1024"),
                          "there is no switch to read in this shard")]:
        assert cause in judge(fabric, *words, status=UNKNOWN).report["summary"]


def test_a_switch_that_missed_the_first_reading_is_not_okay(fabric):
    """Its errors may have risen unseen."""
    fabric.lose("leaf2", attribute="ClassPortInfo")
    status, output, _ = watch_fabric("--format", "json", meanwhile=lambda: fabric.lose("leaf2", 0),
                                     **fabric.popen_arguments())
    assert status == WARNING
    assert Verdict(output, fabric.topology).findings == [("switch_lossy", "warning", ("leaf2", 0))]


def test_two_adapters_back_to_back_are_no_fabric():
    pair = Topology()
    pair.adapter("one")
    pair.adapter("other")
    pair.cable("one", 1, "other", 1)
    with Ibsim(pair) as fabric:
        assert judge(fabric, status=UNKNOWN).report["summary"] == "there is no switch to read"
