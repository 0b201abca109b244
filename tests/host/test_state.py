# SPDX-License-Identifier: MIT
"""What doctor remembers with --state, and what happens to that file."""
import contextlib
import fcntl
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import CHECKOUT
from lab.doctor import (CRITICAL, DAY, DOWN, FIRMWARE, HALF_WIDTH, HOUR, MINUTE, NO_TRAFFIC, OK,
                        UNCABLED, UNKNOWN, UP, Node, critical, unknown, warning)
from lab.rdmastat import RDMASTAT

PORT = "mlx5_1:1"
FLAPPING = [critical("link_flapping", PORT)]
STORED = CHECKOUT / "tests/compat/stored"


@pytest.fixture
def node(tmp_path):
    """Two rails with old errors, which the state has seen."""
    node = Node(tmp_path, rails=2)
    node.count("mlx5_0", link_downed=100, symbol_error=60000)
    node.count("mlx5_1", link_downed=10, symbol_error=20000)
    assert node.recall().status == OK
    return node


@pytest.fixture
def flapped(node):
    node.count("mlx5_1", link_downed=13)
    assert node.recall().faults == FLAPPING
    return node


def drops(verdict):
    return int(re.match(r"(\d+) link drops", verdict.only("link_flapping")["evidence"])[1])


def no_rise(verdict):
    return verdict.status == OK and not {"unplaced_rise", "state_file"} & verdict.ids


def command(node, seconds=0):
    return [RDMASTAT, f"--sysfs-root={node.root}", "doctor", node.state.flag, "-q", str(seconds)]


# The window.

def test_three_drops_fail_each_run_in_their_hour_and_none_after(node):
    statuses = []
    for minute in range(8, 100, 8):
        node.state.let_pass(8 * MINUTE)
        node.count("mlx5_1", link_downed=10 + min(minute // 8, 3))
        verdict = node.recall()
        statuses.append(verdict.status)
        if verdict.status != OK:
            assert verdict.summary == f"{PORT}: 3 link drops in the last hour"
    # The first drop was between minutes 0 and 8, and the third was seen at 24.
    assert statuses == [OK] * 2 + [CRITICAL] * 5 + [OK] * 5


def test_drops_that_are_far_apart_never_add_up(node):
    for count in range(11, 16):
        node.state.let_pass(35 * MINUTE)
        node.count("mlx5_1", link_downed=count)
        assert node.recall().status == OK


def test_a_rise_that_cannot_be_placed_is_a_note_with_its_span(node):
    node.state.let_pass(5 * HOUR)
    node.count("mlx5_1", link_downed=17)
    verdict = node.recall()
    note = verdict.only("unplaced_rise")
    assert (verdict.status, note["severity"], note["subject"]) == (OK, "note", PORT)
    assert re.search(r"\b7\b.*\b5 h", note["evidence"])
    assert note["evidence"] in " ".join(node.run("doctor", 0, node.state.flag).stdout.split())
    node.state.let_pass(2 * HOUR)
    assert no_rise(node.recall())


def test_a_longer_window_finds_what_the_state_already_has(flapped):
    flapped.state.let_pass(6 * DAY)
    assert flapped.recall().status == OK
    profile = flapped.write_profile(flapped.run("profile").stdout.replace('"1h"', '"7 days"'))
    assert flapped.recall(profile).faults == FLAPPING


def test_a_run_that_selects_less_loses_nothing(flapped):
    assert flapped.recall("--port=mlx5_0").status == OK
    flapped.recall("--counter=state,rx_bytes")
    verdict = flapped.recall()
    assert verdict.faults == FLAPPING and drops(verdict) == 3


def test_a_counter_that_was_unreadable_for_a_run_invents_and_loses_nothing(node):
    node.count("mlx5_1", link_downed="N/A")
    node.recall()
    node.count("mlx5_1", link_downed=13)
    assert drops(node.recall()) == 3


def test_a_burst_of_symbol_errors_fails_each_run_in_its_hour(node):
    node.state.let_pass(5 * MINUTE)
    node.count("mlx5_1", symbol_error=60000)
    for minutes, faults in [(0, [warning("bit_error_rate", PORT)]),
                            (50, [warning("bit_error_rate", PORT)]), (15, [])]:
        node.state.let_pass(minutes * MINUTE)
        assert node.recall().faults == faults


# What is no event.

def test_a_clear_invents_nothing_and_later_drops_count(node):
    node.count("mlx5_1", link_downed=0, symbol_error=0, **NO_TRAFFIC)
    assert no_rise(node.recall())
    node.count("mlx5_1", link_downed=3)
    assert drops(node.recall()) == 3


def test_a_clear_does_not_acquit(flapped):
    flapped.count("mlx5_1", link_downed=0)
    assert drops(flapped.recall()) == 3


def test_a_dip_and_its_recovery_count_nothing(node):
    for drops_then, errors in (6, 15000), (10, 20000):
        node.count("mlx5_1", link_downed=drops_then, symbol_error=errors)
        assert no_rise(node.recall())


def test_a_dip_that_lasts_becomes_the_baseline(node):
    node.count("mlx5_1", link_downed=6)
    for _ in range(3):
        assert no_rise(node.recall())
    node.count("mlx5_1", link_downed=9)
    assert drops(node.recall()) == 3


def test_a_driver_counter_that_restarts_is_not_taken_to_wrap(node):
    node.count("mlx5_1", out_of_buffer=2**32 - 10)
    node.recall()
    node.state.let_pass(2 * HOUR)
    node.recall()
    node.count("mlx5_1", out_of_buffer=0)
    assert no_rise(node.recall())


@pytest.mark.parametrize("count", [5, 50], ids=["lower", "higher"])
def test_a_reboot_invents_nothing(node, count):
    node.state.reboot()
    node.count("mlx5_1", link_downed=count)
    assert no_rise(node.recall())
    node.count("mlx5_1", link_downed=count + 3)
    assert drops(node.recall()) == 3


def test_drops_from_before_the_first_run_after_a_reboot_are_shown_for_a_window(node):
    def is_shown():
        return "link_downed=10" in node.run("doctor", 0, node.state.flag).stdout

    node.state.let_pass(2 * HOUR)
    assert not is_shown()
    node.state.reboot()
    assert is_shown()


def test_the_time_before_a_reboot_does_not_dilute_a_bit_error_rate(node):
    node.state.let_pass(2 * HOUR)
    node.state.reboot()
    node.recall()
    node.state.let_pass(MINUTE)
    # An hour would allow them.
    node.count("mlx5_1", symbol_error=20500)
    assert node.recall().faults == [warning("bit_error_rate", PORT)]


def test_a_port_that_does_not_return_from_a_reboot_is_missed(node):
    node.state.reboot(seconds_ago=30 * DAY)
    node.write("mlx5_0", **UNCABLED)
    node.count("mlx5_0", link_downed=0)
    node.pull("mlx5_1")
    node.add_adapter("mlx5_2", board="MT_0000000223")
    assert node.recall().faults == [critical("link_down", "mlx5_0:1"), critical("port_gone", PORT)]


def test_drops_age_while_the_node_is_off(flapped):
    flapped.state.reboot(seconds_ago=2 * HOUR)
    assert flapped.recall().status == OK


@pytest.mark.parametrize("step", [-400 * DAY, 400 * DAY])
def test_a_step_of_the_clock_neither_ages_nor_revives_a_drop(flapped, step):
    flapped.state.shift("wall_ms", step)
    assert flapped.recall().faults == FLAPPING
    flapped.state.let_pass(61 * MINUTE)
    flapped.state.shift("wall_ms", step)
    assert flapped.recall().status == OK


def test_a_clock_that_is_behind_after_a_reboot_revives_no_drop(flapped):
    flapped.state.let_pass(2 * HOUR)
    flapped.recall()
    flapped.state.reboot(seconds_ago=-2 * HOUR)
    assert no_rise(flapped.recall())


def test_drops_follow_a_port_through_a_rename_and_a_swap_of_names(flapped):
    flapped.rename("mlx5_1", "spare")
    assert flapped.recall().faults == [critical("link_flapping", "spare:1")]
    flapped.rename("mlx5_0", "mlx5_1")
    flapped.rename("spare", "mlx5_0")
    verdict = flapped.recall()
    assert verdict.faults == [critical("link_flapping", "mlx5_0:1")] and drops(verdict) == 3


def test_drops_follow_an_adapter_to_another_slot(flapped):
    flapped.pull("mlx5_1")
    flapped.add_adapter("mlx5_5", guid="0c42:a103:0001:0002", counters={"link_downed": 13})
    assert flapped.recall().faults == [critical("link_flapping", "mlx5_5:1")]


def test_another_adapter_in_the_slot_starts_clean(flapped):
    flapped.write("mlx5_1", None, node_guid="0c42:a103:9999:9999")
    flapped.count("mlx5_1", link_downed=40)
    assert no_rise(flapped.recall())


def test_a_new_adapter_elsewhere_inherits_the_duty_but_not_the_past(flapped):
    flapped.pull("mlx5_1")
    flapped.add_adapter("mlx5_5", **UNCABLED)
    assert flapped.recall().faults == [critical("link_down", "mlx5_5:1")]
    flapped.write("mlx5_5", **{**UP, "rate": HALF_WIDTH})
    assert no_rise(flapped.recall("--port=mlx5_5"))


def test_the_spare_port_of_a_new_card_does_not_inherit_the_cabled_ones_duty(tmp_path):
    node = Node(tmp_path, rails=0)
    for slot in "a0", "b0":
        node.add_adapter("mlx5_0", f"0000:{slot}:00.0", **UNCABLED)
        node.add_adapter("mlx5_1", f"0000:{slot}:00.1")
        assert node.recall().faults == []
        node.pull("mlx5_0", "mlx5_1")


def test_a_port_that_is_only_left_out_has_no_successor(flapped):
    flapped.add_adapter("mlx5_2", **UNCABLED)
    assert flapped.recall("--port=mlx5_1", "--ignore-selected").faults == []
    assert flapped.recall().faults == FLAPPING


def test_a_guid_that_cannot_be_read_makes_no_other_adapter(flapped):
    for guid in None, "0c42:a103:0001:0002":
        flapped.write("mlx5_1", None, node_guid=guid)
        assert flapped.recall().faults == FLAPPING


def test_lost_lanes_fail_each_run_until_they_are_back_or_declared(tmp_path):
    node = Node(tmp_path, rails=1)
    node.recall()
    node.write("mlx5_0", rate=HALF_WIDTH)
    for flags, faults in [([], [warning("link_slower", "mlx5_0:1")]),
                          (["--expect-rate=mlx5_0=200"], []), ([node.write_profile()], []),
                          ([], [warning("link_slower", "mlx5_0:1")])]:
        node.state.let_pass(30 * DAY)
        assert node.recall(*flags).faults == faults
    node.write("mlx5_0", **UP)
    assert "link_slower" not in node.recall().ids


def test_functions_that_share_a_guid_are_kept_apart(tmp_path):
    node = Node(tmp_path, rails=0)
    for name, count in ("mlx5_0", 0), ("mlx5_1", 50):
        node.add_adapter(name, guid="0c42:a103:0000:0001", counters={"link_downed": count})
    node.recall()
    assert no_rise(node.recall())
    node.pull("mlx5_0")
    assert node.recall().faults == [critical("port_gone", "mlx5_0:1")]


# Identity.

def test_a_port_that_is_gone_is_shown_as_it_was_until_it_returns(node):
    node.remove("mlx5_1")
    for _ in range(2):
        finding = node.recall().only("port_gone")
        assert [finding[key] for key in ("subject", "pci_address", "guid", "firmware")] == [
            PORT, "0000:12:00.0", "0x0c42a10300010002", FIRMWARE]
        node.state.let_pass(30 * DAY)
    assert "0000:12:00.0" in node.run("doctor", 0, node.state.flag, status=2).stdout
    (node.root / "removed/0").rename(node.device("mlx5_1"))
    assert no_rise(node.recall())


def test_a_port_that_is_down_keeps_the_identity_that_it_no_longer_tells(node):
    node.write("mlx5_1", **DOWN)
    node.write("mlx5_1", None, node_guid=None, fw_ver=None)
    for _ in range(2):
        finding = node.recall().only("link_down")
        assert (finding["guid"], finding["firmware"]) == ("0x0c42a10300010002", FIRMWARE)


def test_an_active_ports_firmware_is_not_checked_against_memory(node):
    profile = node.write_profile()
    node.write("mlx5_1", None, fw_ver=None)
    assert node.recall(profile).faults == [unknown("profile_unchecked", PORT)]


def test_a_lost_adapter_is_named_though_a_spare_port_is_taken_for_it(node):
    node.add_adapter("mlx5_2", **UNCABLED)
    profile = node.write_profile()
    node.recall()
    node.pull("mlx5_1")
    assert critical("port_gone", PORT) in node.recall(profile).faults


def test_a_lost_adapter_is_named_beside_the_profiles_count(node):
    profile = node.write_profile()
    node.pull("mlx5_1")
    verdict = node.recall(profile)
    assert verdict.status == CRITICAL and PORT in verdict.summary, verdict
    assert "0000:12:00.0" in verdict.text


def test_a_profile_or_a_new_state_accepts_a_port_that_was_removed_on_purpose(node):
    node.pull("mlx5_1")
    assert node.recall(node.write_profile()).status == OK
    node.state.path.unlink()
    assert node.recall().status == OK


# The file.

def test_the_file_is_bounded_and_merging_loses_no_count(tmp_path):
    node = Node(tmp_path, rails=1)
    sizes = []
    for count in range(70):
        node.count("mlx5_0", link_downed=count)
        verdict = node.recall()
        sizes.append(node.state.path.read_text().count("\n"))
    assert drops(verdict) == 69 and sizes[0] < sizes[-4] == sizes[-1]
    node.state.let_pass(8 * DAY)
    assert no_rise(node.recall()) and node.state.path.read_text().count("\n") == sizes[0]


def test_ports_that_come_and_go_do_not_fill_the_file(tmp_path):
    node = Node(tmp_path, rails=0)
    node.add_adapter("mlx5_0", ports=range(1, 101), pma=False, counters={}, hw_counters={})
    sizes = []
    for number in range(6):
        node.write("mlx5_0", None, node_guid=f"0c42:a103:0002:{number:04x}", board_id=number)
        (node.device("mlx5_0") / "device").unlink()
        (node.device("mlx5_0") / "device").symlink_to(node.function(f"slot{number}", "mlx5_core"))
        node.recall()
        sizes.append(node.state.path.read_text().count("\n"))
    assert sizes[0] < sizes[-2] == sizes[-1]


def test_concurrent_runs_count_each_drop_once(node):
    def run(number):
        # Those that watch for longer have read before the others, and save after them.
        return node.doctor(node.state.flag, seconds=[0.1, 0, 0.02][number % 3])

    with ThreadPoolExecutor(6) as pool:
        runs = [pool.submit(run, number) for number in range(12)]
        for count, each in enumerate(runs, 11):
            node.count("mlx5_1", link_downed=count)
            assert "state_file" not in each.result().ids
    assert drops(node.recall()) == 12


def test_a_run_that_never_gets_its_turn_judges_and_writes_nothing(flapped):
    flapped.count("mlx5_1", link_downed=15)
    damaged, later = (flapped.state.path.with_name(name) for name in ("damaged", "later"))
    damaged.write_text("doctor_state_format = 1;\nports = (")
    later.write_text("doctor_state_format = 2;\n")

    def run_locked_out(path, seconds):
        before = path.read_bytes()
        with open(f"{path}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            verdict = flapped.doctor(f"--state={path}", "--timeout=1", seconds=seconds)
        assert path.read_bytes() == before
        return verdict

    with ThreadPoolExecutor() as pool:
        once, twice, of_damaged, of_later = pool.map(
            run_locked_out, [flapped.state.path, flapped.state.path, damaged, later],
            [0, 0.01, 0, 0])
    for verdict in once, twice:
        assert (verdict.faults, drops(verdict)) == (FLAPPING, 5), verdict
        assert verdict.only("state_file")["severity"] == "note"
    assert (of_damaged.status, of_later.faults) == (OK, [unknown("state_file", "node")])
    assert drops(flapped.recall()) == 5


def test_drops_during_a_run_are_remembered_once(node):
    count = 13
    node.count("mlx5_1", link_downed=count)
    with ThreadPoolExecutor() as pool:
        run = pool.submit(node.doctor, node.state.flag, seconds=0.2)
        while not run.done():
            count += 1
            node.count("mlx5_1", link_downed=count)
            time.sleep(0.02)
    assert run.result().status == CRITICAL
    assert drops(node.recall()) == count - 10


def test_a_kill_at_any_moment_loses_and_doubles_nothing(flapped):
    started = time.monotonic()
    flapped.recall()
    length = time.monotonic() - started
    for step in range(20):
        flapped.count("mlx5_1", link_downed=14 + step)
        with subprocess.Popen(command(flapped), stdout=subprocess.PIPE,
                              start_new_session=True) as process:
            time.sleep(length * step / 16)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.stdout.read()
    verdict = flapped.recall()
    assert drops(verdict) == 23 and "state_file" not in verdict.ids
    assert {path.name for path in flapped.state.path.parent.iterdir()} == {
        "sys", "doctor.state", "doctor.state.lock"}


@pytest.mark.parametrize("action", [signal.SIG_DFL, signal.SIG_IGN], ids=["killed", "failed"])
def test_a_write_that_ends_halfway_leaves_the_old_file(flapped, action):
    before = flapped.state.path.read_bytes()

    def limit():
        signal.signal(signal.SIGXFSZ, action)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2,) * 2)

    flapped.count("mlx5_1", link_downed=14)
    assert subprocess.run(command(flapped), capture_output=True, preexec_fn=limit).returncode
    assert flapped.state.path.read_bytes() == before
    assert drops(flapped.recall()) == 4
    assert len(list(flapped.state.path.parent.iterdir())) == 3


DAMAGE = {
    "empty": lambda text: b"",
    "zeros": lambda text: bytes(len(text)),
    "cut in the middle": lambda text: text[:len(text) // 2],
    "cut after the first line": lambda text: text.splitlines(True)[0],
    "cut after the clocks": lambda text: b"".join(text.splitlines(True)[:2]),
    "zeros at the end": lambda text: text[:-500] + bytes(500),
    "one line of nonsense": lambda text: b"garbage\n",
    "a lost first line": lambda text: text.split(b"\n", 1)[1],
    "noise": lambda text: bytes(range(255, 0, -1)) * 4,
    "a word for a number": lambda text: text.replace(b"value = 13L", b'value = "13"'),
    "a negative rise": lambda text: text.replace(b"count = 3L", b"count = -3L"),
    "a rise in the future": lambda text: re.sub(rb"(from|to)_ms = ", rb"\1_ms = 9", text),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_set_aside_with_a_message(flapped, damage):
    damaged = damage(flapped.state.path.read_bytes())
    flapped.state.path.write_bytes(damaged)
    text = "".join(flapped.run("doctor", 0, flapped.state.flag).stdout.split())
    assert "doctor.state.damaged" in text
    assert flapped.state.path.with_suffix(".state.damaged").read_bytes() == damaged
    assert no_rise(flapped.recall())


@pytest.mark.parametrize("text", [
    "doctor_state_format = 2;\nports = ();\n", "doctor_state_format = 10;\n{not libconfig\0",
    "format = 1;\nports = ({ count = 2; });\n", 'format = 1;\nports = ({ rate = 400G; },);\n',
    "127.0.0.1 localhost\n::1 localhost\n", "ClusterName=alpha\n",
], ids=["later", "later and unlike ours", "a profile", "a profile as people edit it",
        "lines of text", "one setting"])
def test_a_later_version_or_another_file_is_left_untouched(node, text):
    node.state.path.write_text(text)
    verdict = node.recall("--judge=hardware")
    assert verdict.status == UNKNOWN and str(node.state.path) in verdict.summary, verdict
    node.write("mlx5_1", **DOWN)
    assert node.recall().status == CRITICAL
    assert node.state.path.read_text() == text
    assert not list(node.state.path.parent.glob("*.damaged"))


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_what_is_no_file_is_left_untouched(node, make):
    node.state.path.unlink()
    make(node.state.path)
    before = node.state.path.stat()
    assert node.recall().status == UNKNOWN
    assert node.state.path.stat().st_ino == before.st_ino


def test_devices_that_cannot_be_listed_are_not_taken_for_gone(flapped):
    folder = flapped.root / "class/infiniband"
    aside = folder.rename(flapped.root / "class/aside")
    folder.touch()
    assert "port_gone" not in flapped.recall().ids
    folder.unlink()
    aside.rename(folder)
    assert flapped.recall().faults == FLAPPING


# Files of earlier releases. tests/compat/stored/README.md says what they hold.

@pytest.fixture
def stored_node(tmp_path):
    """The node of the stored files, as it was at their last run."""
    node = Node(tmp_path)
    node.add_adapter("mlx5_4", **UNCABLED)
    node.add_roce_bond()
    node.count("mlx5_1", link_downed=3)
    node.count("mlx5_2", symbol_error=9000, out_of_buffer=4)
    shutil.copy(STORED / "doctor-1.state", node.state.path)
    return node


def test_a_stored_state_of_another_machine_still_knows_its_ports(stored_node):
    stored_node.pull("mlx5_3")
    stored_node.write("mlx5_0", **UNCABLED)
    verdict = stored_node.recall()
    # Whether its rises have aged is up to this machine's clock.
    assert [each for each in verdict.faults if each.subject not in (PORT, "mlx5_2:1")] == [
        critical("link_down", "mlx5_0:1"), critical("port_gone", "mlx5_3:1")]
    assert "state_file" not in verdict.ids
    assert verdict.only("port_gone")["guid"] == "0x0c42a10300010004"


def test_a_stored_state_has_its_rises_and_baselines(stored_node):
    stored_node.state.move_to_now()
    stored_node.count("mlx5_1", link_downed=4)
    verdict = stored_node.recall()
    assert verdict.faults == [warning("bit_error_rate", "mlx5_2:1"),
                              warning("counter_rose", "mlx5_2:1", "traffic"), *FLAPPING]
    assert drops(verdict) == 4
    stored_node.state.let_pass(2 * HOUR)
    assert no_rise(stored_node.recall())


def test_a_stored_profile_has_its_ports_and_limits(stored_node):
    profile = f"--profile={STORED / 'profile-1.cfg'}"
    verdict = stored_node.doctor(profile)
    assert verdict.status == OK and "extra_port" not in verdict.ids, verdict
    stored_node.state.move_to_now()
    stored_node.write("mlx5_0", rate="200 Gb/sec (4X HDR)")
    stored_node.write("mlx5_bond_0", None, fw_ver="28.36.1010")
    stored_node.write("mlx5_3", **DOWN)
    assert stored_node.recall(profile).faults == [
        warning("bit_error_rate", "mlx5_2:1"), warning("counter_rose", "mlx5_2:1", "traffic"),
        critical("link_down", "mlx5_3:1"), *FLAPPING, warning("profile_mismatch", "mlx5_0:1"),
        warning("profile_mismatch", "mlx5_bond_0:1")]


def test_stored_files_have_what_lies_under_the_ports(tmp_path):
    node = Node(tmp_path, rails=0)
    for rail in 0, 1:
        node.add_roce_rail(f"mlx5_{rail}", f"eth{rail}")
    node.add_card("mlx5_2")
    node.count_on("eth1", rx_prio3_pause_duration=150 * 10**6, rx_prio3_discards=100)
    node.set_link_values("eth1", pfc_mask=8, fec_uncorrectable=100)
    node.cards["mlx5_2"].set_errors(nonfatal=1)
    profile = f"--profile={STORED / 'profile-1-ethernet.cfg'}"
    assert node.doctor(profile).status == OK
    shutil.copy(STORED / "doctor-1-ethernet.state", node.state.path)
    node.state.move_to_now()
    node.set_pfc("eth0", 0)
    node.cards["mlx5_2"].train((32, 8))
    assert node.recall(profile).faults == [
        warning("line_errors", PORT), warning("lossless_discards", PORT),
        warning("paused", PORT, "traffic"), warning("pcie_errors", "mlx5_2"),
        warning("profile_mismatch", "mlx5_0:1"), warning("profile_mismatch", "mlx5_2:1")]
