# SPDX-License-Identifier: MIT
"""Profiles: as rdmastat writes them, as people edit them, and as those who repeat watch them."""
import re
import textwrap

import pytest

from lab import CHECKOUT, Collectd, wait_until
from lab.doctor import (BOARD, DOWN, FIRMWARE, HALF_WIDTH, HDR, HOUR, OK, UNCABLED,
                        UNKNOWN, UP, WARNING, Node, critical, unknown, warning)
from lab.rdmastat import Repeating, samples

MISSING, MISMATCHES = "host-self/count-missing_ports", "host-self/count-profile_mismatches"
PLAIN = f"""format = 1;
ports = (
  {{ count = 2; link_layer = "InfiniBand"; board = "{BOARD}";
    rate = "400G"; lanes = 4; firmware = ["{FIRMWARE}"]; }}
);
window = "1h";
limits = (
  {{ counter = "link_downed"; critical = 2; }}
);
"""


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path, rails=2)


def edited(old, new):
    assert old in PLAIN
    return PLAIN.replace(old, new)


def gpu_node(folder, serial, names):
    node = Node(folder, rails=0, serial=serial)
    rail, other_rail, storage, spare, nvswitch, virtual = names
    node.add_adapter(rail)
    node.add_adapter(other_rail)
    node.add_adapter(storage, rate=HDR)
    node.add_adapter(spare, **UNCABLED)
    node.add_nvswitch_port(nvswitch)
    node.add_virtual_function(virtual, rail)
    node.add_roce_bond()
    return node


def test_a_written_profile_holds_for_another_node_of_the_kind(tmp_path):
    model = gpu_node(tmp_path / "model", 1, [f"mlx5_{number}" for number in range(6)])
    profile = model.write_profile()
    assert model.profile.read_text().startswith("# ")
    other = gpu_node(tmp_path / "other", 2, ["ibp9s0", "ibp7s0", "ibp1s0", "a", "b", "vf"])
    other.pull("vf")
    verdict = other.doctor(profile)
    assert verdict.status == OK and not {"extra_port", "lower_speed"} & verdict.ids, verdict

    # The storage port's row must not excuse a second slow port.
    other.write("ibp7s0", rate=HDR)
    assert [each.id for each in other.doctor(profile).faults] == ["profile_mismatch"]
    other.write("ibp7s0", **DOWN)
    assert other.doctor(profile).faults == [critical("link_down", "ibp7s0:1")]


def test_text_from_outside_survives_in_a_profile(tmp_path):
    node = Node(tmp_path, rails=0)
    node.add_adapter('a\n"; ports = (', board='/.*/ "A\\', firmware="/1.2/")
    node.add_adapter("b", board="/x/", firmware="1.2 (rev #3)")
    profile = node.write_profile()
    assert node.doctor(profile).status == OK
    node.write('a\n"; ports = (', None, fw_ver="91.25")
    assert node.doctor(profile).status == WARNING


def test_a_profile_of_a_faulty_node_comes_with_a_warning(node):
    node.write("mlx5_1", **DOWN)
    done = node.run("profile", status=1)
    assert "mlx5_1:1" in done.stderr and "count = 1;" in done.stdout


def test_a_node_without_ports_leaves_the_old_profile_in_place(node):
    node.run("profile", "--output", node.profile)
    before = node.profile.read_text()
    assert "count = 2;" in before
    node.pull("mlx5_0", "mlx5_1")
    assert node.run("profile", "--output", node.profile, status=1).stderr
    assert node.profile.read_text() == before


EDITS = {
    "CRLF": edited("\n", "\r\n"),
    "a byte order mark": "\ufeff" + PLAIN,
    "upper case": PLAIN.upper(),
    "lower case": PLAIN.lower(),
    "no quotes": edited('"', ""),
    "400G without quotes": edited('"400G"', "400G"),
    "400": edited('"400G"', "400"),
    "400 Gb/s": edited('"400G"', '"400 Gb/s"'),
    "400Gbps": edited('"400G"', '"400Gbps"'),
    "the rate as sysfs has it": edited('"400G"', '"400 Gb/sec (4X NDR)"'),
    "4x": edited("lanes = 4", "lanes = 4x"),
    "numbers in quotes": re.sub(r"= (\d);", r'= "\1";', PLAIN),
    "trailing commas": edited("}\n", "},\n").replace('"]', '",]'),
    "no semicolons": edited(";", ""),
    "comments and no last line end": edited("\n", " # it's \"so\n").rstrip() + " // end",
    "one firmware": edited(f'["{FIRMWARE}"]', f'"{FIRMWARE}"'),
    "expressions": edited(f'"{FIRMWARE}"', r'"27.1", "/^28\\.39\\./"'),
    "single quotes": edited('"', "'"),
    "an expression without quotes": edited(f'"{FIRMWARE}"', r"/^28\.(38|39)\.[0-9]{1,4}$/"),
    "perfquery's name": edited("link_downed", "LinkDownedCounter"),
    "minutes": edited('"1h"', '"60 minutes"'),
}


@pytest.fixture(scope="module")
def three_faults(tmp_path_factory):
    """Against PLAIN, each of its values decides one finding. mlx5_0 only flapped."""
    node = Node(tmp_path_factory.mktemp("faults"))
    node.recall()
    node.count("mlx5_0", link_downed=2)
    node.write("mlx5_1", rate=HDR)
    node.write("mlx5_2", rate="400 Gb/sec (2X XDR)")
    node.write("mlx5_3", None, fw_ver="28.40.1000")
    return node


@pytest.mark.parametrize("text", EDITS.values(), ids=EDITS)
def test_a_profile_as_people_edit_it_means_the_same(three_faults, text):
    text = re.sub(r'(?i)(count = "?)2', r"\g<1>4", text)
    verdict = three_faults.recall(three_faults.write_profile(text))
    assert verdict.faults == [critical("link_flapping", "mlx5_0:1")] + [
        warning("profile_mismatch", f"mlx5_{rail}:1") for rail in (1, 2, 3)], verdict


MISTAKES = {
    "a mistyped key": (edited("lanes", "lnaes"), 4, "lnaes"),
    "a mistyped section": (edited("limits", "limts"), 7, "limts"),
    "a rate that is none": (edited('"400G"', '"fast"'), 4, "fast"),
    "a rate in bytes": (edited('"400G"', '"50 GiB/s"'), 4, "GiB"),
    "a link layer that is none": (edited("InfiniBand", "Infinibnad"), 3, "Infinibnad"),
    "no count": (edited("count = 2; ", ""), 3, "count"),
    "a negative count": (edited("count = 2", "count = -2"), 3, "count"),
    "a count beyond 32 bits": (edited("count = 2", "count = 4294967298"), 3, "count"),
    "half a lane": (edited("lanes = 4", "lanes = 3.5"), 4, "lanes"),
    "a ninth priority": (edited("lanes = 4", "pfc = [3, 8]"), 4, "pfc"),
    "an MTU that is none": (edited("lanes = 4", 'mtu = "jumbo"'), 4, "jumbo"),
    "a PCIe speed that is none": (edited("lanes = 4", "pcie_speed = 33"), 4, "33"),
    "a GID that is none": (edited("lanes = 4", 'gid = "yes"'), 4, "routable"),
    "a share in percent": (edited('"link_downed"', '"rx_pause_share"'), 8, "0.5"),
    "a key twice": (edited("lanes = 4;", "lanes = 4; Lanes = 2;"), 4, "lanes|duplicate"),
    "a bad expression": (edited(FIRMWARE, "/28.(/"), 4, r"28\.\("),
    "no firmware at all": (edited(f'"{FIRMWARE}"', ""), 4, "firmware"),
    "a window of a month": (edited('"1h"', '"30 days"'), 6, "7 days"),
    "a window of nothing": (edited('"1h"', '"0s"'), 6, "window"),
    "a limit without a level": (edited(" critical = 2;", ""), 8, "warning|critical"),
    "a limit of 0": (edited("critical = 2", "critical = 0"), 8, "critical"),
    "a later format": (edited("format = 1", "format = 2"), 1, "format"),
    "a lost bracket": (edited("]; }", "; }"), 4, "syntax"),
    "CRLF and a mistake": (edited("lanes", "lnaes").replace("\n", "\r\n"), 4, "lnaes"),
    "an open comment": (edited("window", "/* window"), 6, "comment"),
    "a NUL": (edited("window", "\0window"), None, "NUL|text"),
    "an empty file": ("", None, "ports|empty|nothing"),
}


@pytest.mark.parametrize("text, line, cause", MISTAKES.values(), ids=MISTAKES)
def test_a_bad_profile_is_refused_with_its_file_line_and_cause(node, text, line, cause):
    verdict = node.doctor(node.write_profile(text), "--judge=hardware")
    assert (verdict.status, verdict.ids) == (UNKNOWN, {"not_examined"}), verdict
    place = f"{node.profile}, line {line}: " if line else str(node.profile)
    assert place in verdict.summary, verdict
    assert re.search(cause, verdict.summary.split(place)[1], re.I), verdict


def test_the_plugin_and_rdmastat_refuse_it_in_the_same_words(node):
    profile = node.write_profile(edited("lanes", "lnaes"))
    reason = node.doctor(profile).summary
    assert reason in node.run(profile, 0.01, 1, status=2).stderr
    status, log = Collectd(f'{node.option}\nProfile "{node.profile}"').check()
    assert status != 0 and reason in log


def test_a_limit_on_a_mistyped_counter_is_not_ok(node):
    verdict = node.recall(node.write_profile(edited("link_downed", "link_dwoned")),
                          "--judge=hardware")
    assert verdict.status == UNKNOWN and "link_dwoned" in verdict.summary, verdict


def test_a_limit_on_a_counter_that_cannot_be_read_is_not_ok(node):
    node.count("mlx5_1", link_downed="many")
    verdict = node.recall(node.write_profile(PLAIN), "--judge=hardware")
    assert verdict.status == UNKNOWN, verdict
    assert "link_downed" in verdict.only("limit_unchecked")["evidence"]


def test_a_limit_is_not_checked_against_what_was_read_earlier(node):
    profile = node.write_profile(edited("link_downed", "out_of_buffer"))
    assert node.recall(profile).status == OK
    assert node.recall(profile, "--collect=port").faults == [unknown("limit_unchecked", "node")]
    node.count("mlx5_1", out_of_buffer=None)
    assert node.recall(profile).faults == [unknown("limit_unchecked", "mlx5_1:1")]


def test_a_limit_asks_nothing_of_another_kind_of_port_or_of_an_ignored_counter(node):
    profile = node.write_profile(edited("link_downed", "out_of_buffer"))
    node.add_adapter("mlx5_2", board="MT_0000000223", hw_counters={})
    assert node.doctor(profile).status == OK
    verdict = node.doctor(profile, "--counter=out_of_buffer", "--ignore-selected-counters")
    assert verdict.status == OK


def test_the_example_of_the_manual_means_what_it_says(tmp_path):
    page = (CHECKOUT / "docs/doctor.md").read_text()
    example = textwrap.dedent(re.search(r"^    format = .*?\n\n", page, re.S | re.M)[0])
    node = Node(tmp_path, rails=8)
    node.add_roce_bond()
    node.write("mlx5_7", None, fw_ver="28.41.1000")
    profile = node.write_profile(example)
    assert node.recall(profile).status == OK
    node.count("mlx5_0", link_downed=1, out_of_buffer=4)
    node.state.let_pass(5 * HOUR)
    verdict = node.recall(profile)
    assert verdict.faults == [warning("link_flapping", "mlx5_0:1")], verdict


def test_a_row_can_judge_congestion_and_the_last_match_wins(node):
    profile = node.write_profile(edited("critical = 2; }", """critical = 2; },
        { counter = "np_cnp_sent"; warning = 5; critical = 1000; },
        { counter = "/^link_/"; warning = "never"; }"""))
    node.recall(profile)
    node.count("mlx5_0", link_downed=9, np_cnp_sent=1000)
    node.count("mlx5_1", np_cnp_sent=999)
    assert node.recall(profile).faults == [critical("counter_rose", "mlx5_0:1", "traffic"),
                                           warning("counter_rose", "mlx5_1:1", "traffic")]


def test_limits_and_keys_under_the_port(tmp_path):
    node = Node(tmp_path, rails=0)
    node.add_roce_rail("mlx5_0", "eth0", pfc=0x18)
    node.add_card("mlx5_1")
    node.bus.set_virtual(True)
    assert "pcie_lanes =" not in node.run("profile").stdout
    profile = node.write_profile("""
        ports = ({ count = 1; link_layer = "Ethernet"; mtu = "9000"; pfc = [4, 3]; },
                 { count = 1; port = "mlx5_1"; pcie_speed = "gen5"; pcie_lanes = "x16"; });
        limits = ({ counter = "rx_pause_share"; critical = 0.01; },
                  { counter = "lossless_discards"; warning = "never"; },
                  { counter = "eth_discards_rx_prio0"; warning = 5; },
                  { counter = "pcie_correctable_errors"; critical = 2; });""")
    assert node.recall(profile).status == OK
    node.state.let_pass(100)
    node.count_on("eth0", rx_prio4_pause_duration=10**7, rx_prio3_discards=10**6,
                  rx_prio0_discards=5)
    node.cards["mlx5_1"].set_errors(correctable=2)
    node.cards["mlx5_1"].train((16, 16))
    assert node.recall(profile).faults == [
        warning("counter_rose", "mlx5_0:1", "traffic"), critical("paused", "mlx5_0:1", "traffic"),
        critical("pcie_errors", "mlx5_1"), warning("profile_mismatch", "mlx5_1:1")]


def test_named_ports_have_no_stand_in(node):
    profile = node.write_profile(edited("count = 2;", 'count = 2; port = "/^mlx5_[01]:/";'))
    node.add_adapter("mlx5_2")
    assert node.doctor(profile).only("extra_port")["subject"] == "mlx5_2:1"
    node.write("mlx5_1", **UNCABLED)
    assert node.doctor(profile).faults == [critical("link_down", "mlx5_1:1")]


def test_a_selection_cannot_make_a_profile_ok(node):
    profile = node.write_profile()
    node.write("mlx5_1", **DOWN)
    assert "--port" in node.doctor(profile, "--port=mlx5_0").only("ports_missing")["fix"]
    node.write("mlx5_1", **UP)
    node.write("mlx5_1", None, fw_ver="1.0")
    assert node.doctor(profile, "--collect=port").status in (WARNING, UNKNOWN)


# The plugin and a running rdmastat.

def alarms(collectd, series):
    return [note for note in collectd.notifications if note.series == series]


def wait_for_alarms(collectd, series, *severities):
    collectd.wait_until(lambda: len(alarms(collectd, series)) >= len(severities), severities)
    assert tuple(note.severity for note in alarms(collectd, series)) == severities


def test_the_plugin_counts_and_notifies_from_the_start(tmp_path):
    node = Node(tmp_path)
    node.write_profile()
    node.pull("mlx5_3")
    node.write("mlx5_2", **UNCABLED)
    node.write("mlx5_1", rate=HALF_WIDTH)
    with Collectd(f'{node.option}\nProfile "{node.profile}"', interval=0.05) as collectd:
        collectd.wait_for(MISSING, 2)
        collectd.wait_for(MISMATCHES, 1)
        wait_for_alarms(collectd, MISSING, "failure")
        wait_for_alarms(collectd, MISMATCHES, "warning")
        assert "mlx5_1" in alarms(collectd, MISMATCHES)[0].message
        assert 0 not in collectd.history(MISSING) + collectd.history(MISMATCHES)

        node.write("mlx5_2", **UP)
        collectd.wait_for(MISSING, 1)
        assert "okay" not in [note.severity for note in alarms(collectd, MISSING)]

        # Made elsewhere, so that the daemon never sees half of it.
        spare = Node(tmp_path / "spare", rails=0, serial=2)
        function = spare.add_adapter("mlx5_3")
        function = function.rename(node.root / "devices" / function.name)
        node.device("mlx5_3").symlink_to(function / "infiniband/mlx5_3")
        node.write("mlx5_1", **UP, counters={"link_downed": 1})
        for series in MISSING, MISMATCHES:
            collectd.wait_for(series, 0)
            collectd.wait_until(lambda: alarms(collectd, series)[-1].severity == "okay")


def test_the_plugin_is_silent_on_a_healthy_node_until_a_port_goes(node):
    node.add_adapter("mlx5_2", **UNCABLED)
    node.write_profile()
    with Collectd(f'{node.option}\nProfile "{node.profile}"', interval=0.05) as collectd:
        collectd.wait_for(MISSING, 0)
        collectd.wait_for(MISMATCHES, 0)
        assert (collectd.notifications, collectd.warnings()) == ([], [])
        assert set(collectd.history(MISSING) + collectd.history(MISMATCHES)) == {0}
        node.remove("mlx5_1")
        collectd.wait_for(MISSING, 1)
        wait_for_alarms(collectd, MISSING, "failure")


def test_the_plugin_notifies_of_another_mtu_and_of_lost_pfc(tmp_path):
    node = Node(tmp_path, rails=0)
    node.add_roce_rail("mlx5_0", "eth0")
    node.write_profile()
    node.set_pfc("eth0", 0)
    with Collectd(f'{node.option}\nProfile "{node.profile}"\nCollect "+ethernet"\n'
                  'CollectInterval "ethernet" 0.05\nCollectInterval "info" 0.05',
                  interval=0.05) as collectd:
        collectd.wait_for_notification("PFC is off, but on for priority 3 in the profile")
        node.set_pfc("eth0", 8)
        wait_for_alarms(collectd, MISMATCHES, "warning", "okay")
        node.set_interface("eth0", mtu=1500)
        collectd.wait_for_notification("the MTU is 1500, but 9000 in the profile")
        collectd.wait_cycles(4)
        wait_for_alarms(collectd, MISMATCHES, "warning", "okay", "warning")


def test_the_plugin_misses_every_port_on_a_node_without_any(node):
    node.write_profile()
    node.pull("mlx5_0", "mlx5_1")
    with Collectd(f'{node.option}\nProfile "{node.profile}"', interval=0.05) as collectd:
        assert collectd.wait_for(MISSING) == 2
        wait_for_alarms(collectd, MISSING, "failure")


@pytest.mark.parametrize("is_absent", [True, False], ids=["absent", "down"])
def test_expect_rate_alone_misses_its_port_from_the_start(tree, is_absent):
    tree.add_port("mlx5_0")
    if not is_absent:
        tree.add_port("mlx5_1", **DOWN)
    with Collectd(f'{tree.option}\nExpectRate "mlx5_1:1" 400', interval=0.05) as collectd:
        assert collectd.wait_for(MISSING) == 1
        wait_for_alarms(collectd, MISSING, "failure")
        assert "mlx5_1" in alarms(collectd, MISSING)[0].message
        tree.add_port("mlx5_1", **UP)
        collectd.wait_for(MISSING, 0)
        wait_for_alarms(collectd, MISSING, "failure", "okay")
    assert MISMATCHES not in collectd.series()


def test_an_expression_misses_neither_a_virtual_port_nor_one_that_is_left_out(node):
    node.add_virtual_function("mlx5_8", **UNCABLED)
    node.add_subfunction("mlx5_9", **UNCABLED)
    with Collectd(f'{node.option}\nPort "/^mlx5_/"\nExpectRate "/^mlx5_/" 400\n'
                  'ExpectRate "/^hfi1_/" 100', interval=0.05) as collectd:
        assert collectd.wait_for(MISSING) == 0
    assert alarms(collectd, MISSING) == []


def test_a_failed_read_of_the_board_loses_no_port(node):
    node.write_profile()
    with Collectd(f'{node.option}\nProfile "{node.profile}"', interval=0.05) as collectd:
        collectd.wait_for(MISSING, 0)
        node.write("mlx5_1", None, board_id=None, fw_ver=None)
        collectd.wait_cycles(3)
    assert set(collectd.history(MISSING) + collectd.history(MISMATCHES)) == {0}


def test_without_expectations_there_are_no_counts(node):
    names = {name for _, name, _ in samples(node.run("--format=json").stdout)}
    assert "devices" in names and not {"missing_ports", "profile_mismatches"} & names


def test_a_running_rdmastat_counts_and_notifies(node):
    profile = node.write_profile()
    node.write("mlx5_0", rate=HALF_WIDTH)
    node.write("mlx5_1", **DOWN)

    def counts():
        reports = stat.output.split("\n")[:-1]
        found = samples(reports[-1]) if reports else {}
        return [found.get(("self", name, None), {}).get("value")
                for name in ("missing_ports", "profile_mismatches")]

    def told():
        return [line for line in stat.errors.splitlines() if "profile" in line or "expect" in line]

    with Repeating(f"--sysfs-root={node.root}", profile, "--format=json", 0.05) as stat:
        wait_until(lambda: counts() == [1, 1] and len(told()) == 2, "both faults")
        assert all(name in "".join(told()) for name in ("mlx5_0", "mlx5_1"))
        for name in "mlx5_0", "mlx5_1":
            node.write(name, **UP, counters={"link_downed": 1})
        wait_until(lambda: counts() == [0, 0] and len(told()) == 4, "the end of both")
