# SPDX-License-Identifier: MIT
"""`rdmastat top` in tmux, on saved trees."""
import contextlib
import os
import re
import signal
import threading
import time

import pytest

from lab import wait_until
from lab.ethernet_tree import EthernetTree
from lab.rdmastat import RDMASTAT, number, rdmastat
from lab.tmux import Terminal

ROW = r"^(\S+:\d+|total) +(\S+(?: low| up)?) +(\S+) +([|.]*) +(\S+) +([|.]*) +(\S+) (.{10}) (.*)$"
COLUMNS = "link", "rx", "rx_bar", "tx", "tx_bar", "packets", "congestion", "error"
COLOUR = r"\x1b\[(\d+;)*3[1-7]m"


@pytest.fixture
def tree(tmp_path):
    return EthernetTree(tmp_path / "sys")


@contextlib.contextmanager
def moving(move):
    """Calls move() with the seconds so far, all the time."""
    def run():
        while not is_over.wait(0.005):
            move(time.monotonic() - start)

    start, is_over, thread = time.monotonic(), threading.Event(), threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def rows(screen):
    return {name: dict(zip(COLUMNS, map(str.strip, cells)))
            for name, *cells in re.findall(ROW, screen, re.MULTILINE)}


def wait_for_rows(terminal, condition):
    return wait_until(lambda: condition(found := rows(terminal.text())) and found, "the rows")


def near(cell, value):
    """A busy machine can delay a write, so tests wait for a reading that it has left alone."""
    return cell[0].isdigit() and number(cell.rstrip("+")) == pytest.approx(value, rel=0.05)


@pytest.fixture
def rails(tree):
    """Ports of 100 Gb/s, each with something of its own."""
    def move(seconds):
        for name, counters in rates.items():
            tree.write(name, counters={key: int(rate * seconds) for key, rate in counters.items()})
        tree.write("mlx5_3", hw_counters={"np_cnp_sent": int(300 * seconds),
                                          "np_ecn_marked_roce_packets": int(4000 * seconds)})
        tree.set_statistics("eth4", {"rx_prio3_pause_duration": int(400000 * seconds),
                                     "rx_prio3_pause": int(50000 * seconds)})

    rates = {"mlx5_0": {"port_rcv_data": 75e9 / 32, "port_xmit_data": 25e9 / 32},
             "mlx5_1": {"port_xmit_data": 50e9 / 32, "port_xmit_wait": 2e6, "port_rcv_packets": 1e6,
                        "port_xmit_packets": 3e6},
             "mlx5_2": {"port_rcv_data": 1e9 / 32, "symbol_error": 30, "port_rcv_errors": 300}}
    for name in rates:
        tree.add_port(name)
    tree.add_roce("mlx5_3", "eth3")
    tree.add_roce("mlx5_4", "eth4")
    tree.add_port("mlx5_5", state="1: DOWN", phys_state="2: Polling")
    move(0)
    with moving(move), Terminal() as terminal:
        terminal.start_top("--sysfs-root", tree.root)
        yield terminal


def test_each_port_shows_its_own_trouble(rails):
    def shows(name, column, lead, value):
        def is_shown(found):
            cell = found.get(name, {}).get(column, "-")
            return cell.startswith(lead) and near(cell.removeprefix(lead).rstrip("%/s"), value)

        return wait_for_rows(rails, is_shown)[name]

    assert shows("mlx5_0:1", "rx", "", 75e9).items() >= {
        "link": "100G", "congestion": "none", "error": "none"}.items()
    wait_for_rows(rails, lambda found: [found["mlx5_0:1"][bar] for bar in ("rx_bar", "tx_bar")]
                  == ["||||||..", "||......"])
    shows("mlx5_1:1", "packets", "", 4e6)
    shows("mlx5_1:1", "congestion", "wait ", 2e6)
    shows("mlx5_3:1", "congestion", "ecn ", 4000)
    shows("mlx5_4:1", "congestion", "pause ", 40)
    shows("total", "tx", "", 75e9)
    found = wait_for_rows(rails, lambda found: found["total"]["congestion"] == "on 3"
                          and found["mlx5_2:1"]["error"].startswith("port_rcv_errors"))
    assert (found["total"]["link"], found["total"]["error"]) == ("5 up", "on 1")
    assert found["mlx5_5:1"].items() >= {"link": "polling", "rx_bar": "", "error": "-"}.items()
    rails.resize(120, 24)
    shows("mlx5_2:1", "error", "port_rcv_errors ", 300)


def test_only_a_full_error_counter_hides_errors(tree):
    full = {"mlx5_0": {"symbol_error": 2**16 - 1}, "mlx5_1": {"link_downed": 2**8 - 1},
            "mlx5_2": {"port_xmit_wait": 2**32 - 1}, "mlx5_3": {}}
    for name, counters in full.items():
        tree.add_port(name)
        tree.write(name, counters=counters)
    with Terminal() as terminal:
        terminal.start_top("--sysfs-root", tree.root)
        found = wait_for_rows(terminal, lambda found: "total" in found
                              and found["mlx5_3:1"]["error"] == "none")
    assert [found[f"{name}:1"]["error"] for name in full] == [
        "saturated", "saturated", "none", "none"]


def test_keys_sort_and_are_listed(rails):
    for key, title, first in [("r", "bits received", [0, 2]), ("t", "bits sent", [1, 0]),
                              ("p", "packets", [1, 0]), ("c", "congestion", [4, 3, 1]),
                              ("e", "errors", [2, 0]), ("n", "name", [0, 1, 2])]:
        rails.press(key)
        rails.wait_for(f"  by {title}  ")
        wait_for_rows(rails,
                      lambda found: list(found)[:len(first)] == [f"mlx5_{n}:1" for n in first])
        rails.press("?")
        rails.wait_for(f"^{key} +sort by {title}$")
        rails.wait_for("sends MADs to the switches.$")
        rails.press("q")


def test_representors_are_no_trouble_and_hide_no_traffic(tree):
    tree.add_device("mlx5_0", "f0", ports=range(1, 7), link_layer="Ethernet", lid=None)
    for port in range(1, 7):
        (tree.device("mlx5_0") / f"ports/{port}/gids").mkdir()
        tree.write("mlx5_0", port, hw_counters={"vport_out_of_buffer": 1})
    with Terminal() as terminal:
        terminal.start_top("--sysfs-root", tree.root, "--collect", "port,driver")
        terminal.wait_for(r"^total +1 up +0 ")
        assert rows(terminal.text())["mlx5_0:2"]["link"] == "vport"
        assert not re.search(r"\x1b\[(\d+;)*31m", terminal.text("-e"))
    assert re.search(r"(?m)^mlx5_0:2 +vport ", rdmastat("--sysfs-root", tree.root, 0.05, 1).stdout)


def test_the_totals_count_no_trouble_that_cannot_be_seen(tree):
    tree.add_port("mlx5_0", pma=False)
    with Terminal() as terminal:
        terminal.start_top("--sysfs-root", tree.root)
        total = wait_for_rows(terminal, lambda found: "total" in found)["total"]
        assert (total["congestion"], total["error"]) == ("-", "-")
        tree.add_port("mlx5_1", counters={"port_xmit_wait": 1})
        terminal.wait_for(r"^total +2 up .* 0\+ on 0 +on 0$")


@pytest.mark.parametrize("is_virtual, rate, filled", [
    (False, "100 Gb/sec (4X EDR)", 0.5), (False, None, None), (True, "100 Gb/sec (4X EDR)", 1)])
def test_the_totals_bar_is_of_the_links_that_carry_the_traffic(tree, is_virtual, rate, filled):
    """One port is at the full rate of a link. A virtual function has no link of its own."""
    def move(seconds):
        tree.write("mlx5_1", counters={"port_rcv_data": int(100e9 / 32 * seconds)})

    tree.add_device("mlx5_0", "f0")
    tree.add_device("mlx5_1", "f1", rate=rate)
    if is_virtual:
        (tree.function("f1", "mlx5_core") / "physfn").symlink_to("../f0")
    with moving(move), Terminal() as terminal:
        terminal.start_top("--sysfs-root", tree.root, "--virtual-functions", "all")
        bar = wait_for_rows(terminal, lambda found: "total" in found
                            and near(found["total"]["rx"], 100e9))["total"]["rx_bar"]
    assert (bar.count("|") / len(bar) if bar else None) == filled


def test_a_pause_holds_the_screen_and_loses_no_event(tree):
    tree.add_port("mlx5_0")
    with Terminal() as terminal:
        terminal.start_top("--sysfs-root", tree.root, "--collect", "port")
        terminal.press("Space")
        paused = terminal.wait_for("PAUSED").string
        child = terminal.pids()[1]

        def await_readings():
            def reads():
                with open(f"/proc/{child}/io") as file:
                    return int(re.search(r"syscr: (\d+)", file.read())[1])

            wanted = reads() + 100
            wait_until(lambda: reads() > wanted, "some readings")

        tree.write("mlx5_0", state="1: DOWN")
        await_readings()
        tree.write("mlx5_0", state="4: ACTIVE", rate="25 Gb/sec (1X EDR)", lid="0x8")
        await_readings()
        assert terminal.text() == paused
        terminal.press("Space")
        terminal.wait_for(
            r"^mlx5_0:1 +25G low (.*\n)+EVENTS.*\n(.*\n)+[\d:]+ mlx5_0:1: link is down")


def test_it_scrolls_through_64_ports_and_follows_a_resize(tree):
    names = [f"mlx5_{n}:1" for n in range(64)]
    for name in names:
        tree.add_port(name[:-2])
    with Terminal() as terminal:
        def shows(first, count):
            wait_for_rows(terminal,
                          lambda found: list(found) == [*names[first:first + count], "total"])
            terminal.wait_for(f"ports {first + 1}-{first + count} of 64")

        terminal.start_top("--sysfs-root", tree.root, "--collect", "port")
        for key, first in [("Up", 0), ("Down", 1), ("NPage", 22), ("End", 43), ("j", 43), ("k", 42),
                           ("PPage", 21), ("Home", 0), ("End", 43)]:
            terminal.press(key)
            shows(first, 21)
        terminal.resize(80, 40)
        shows(27, 37)
        terminal.resize(200, 70)
        wait_for_rows(terminal,
                      lambda found: len(found) == 65 and len(found["total"]["rx_bar"]) > 50)
        terminal.resize(60, 20)
        terminal.wait_for("needs 80 columns")
        terminal.resize(80, 24)
        shows(0, 21)


@pytest.mark.parametrize("locale, shown", [("C.UTF-8", "網é"), ("C", "??")])
def test_names_stay_text_and_in_their_column(tree, locale, shown):
    for name in "網é\x1b[2J", "a_very_long_name_of_an_adapter_1", "a_very_long_name_of_an_adapter_2":
        tree.add_port(name)
    with Terminal() as terminal:
        terminal.start_top("--sysfs-root", tree.root, "--collect", "port",
                           environment=f"LC_ALL={locale}")
        screen = terminal.wait_for("^total").string
    assert list(rows(screen)) == ["a_very_~er_1:1", "a_very_~er_2:1", f"{shown}?[2J:1", "total"]
    assert {
        len(line[:line.index("100G")].replace("網", "xx")) for line in screen.splitlines()
        if "100G" in line
    } == {screen.splitlines()[1].index("LINK")}


@pytest.mark.parametrize("environment, has_colour", [("", True), ("NO_COLOR=1", False)])
def test_colour(tree, environment, has_colour):
    tree.add_port("mlx5_0", state="1: DOWN", phys_state="2: Polling")
    with Terminal() as terminal:
        terminal.start_top("--sysfs-root", tree.root, environment=environment)
        terminal.wait_for("polling")
        assert bool(re.search(COLOUR, terminal.text("-e"))) == has_colour


@pytest.mark.parametrize("ending, status", [
    ("q", 0), ("C-c", 0), ((0, signal.SIGTERM), 143), ((0, signal.SIGHUP), 129),
    ((1, signal.SIGINT), None), ((1, signal.SIGKILL), 137), ((1, signal.SIGUSR1), 138)], ids=str)
def test_the_terminal_is_restored(tree, ending, status):
    tree.add_port("mlx5_0")
    with Terminal() as terminal:
        before = terminal.state()
        terminal.start_top("--sysfs-root", tree.root)
        assert all(now != then for now, then in zip(terminal.state(), before))
        parent = terminal.pids()[0]
        if isinstance(ending, str):
            terminal.press(ending)
        else:
            os.kill(terminal.pids()[ending[0]], ending[1])
        wait_until(lambda: not os.path.exists(f"/proc/{parent}"), "its end")
        wait_until(lambda: terminal.state() == before, "the terminal's old state")
        if status is not None:
            terminal.press("echo status $?", "Enter")
            terminal.wait_for(f"status {status}$")


def test_it_can_be_suspended(tree):
    tree.add_port("mlx5_0")
    with Terminal() as terminal:
        before = terminal.state()
        terminal.start_top("--sysfs-root", tree.root)
        during = terminal.state()
        terminal.press("C-z")
        terminal.wait_for("Stopped")
        assert terminal.state() == before
        terminal.press("fg", "Enter")
        terminal.wait_for("^mlx5_0:1")
        wait_until(lambda: terminal.state() == during, "its own modes")


def test_it_ends_with_its_terminal(tree):
    with Terminal() as terminal:
        terminal.start_top("--sysfs-root", tree.root, environment="trap '' HUP;")
        terminal.wait_for("^No RDMA port")
        child = terminal.pids()[1]
    wait_until(lambda: not os.path.exists(f"/proc/{child}/fd/0"), "its end")


def test_refusals(tree):
    assert "top needs a terminal" in rdmastat("--sysfs-root", tree.root, "top", status=1).stderr
    assert "--format does not go with top" in rdmastat("top", "--format", "json", status=2).stderr
    with Terminal(200) as terminal:
        for name in "dumb", "unheard-of":
            terminal.press(f"TERM={name} {RDMASTAT} --sysfs-root {tree.root} top", "Enter")
            terminal.wait_for(f'cannot draw on a terminal of the type TERM="{name}"')
