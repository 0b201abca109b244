# SPDX-License-Identifier: MIT
"""On Ethernet the rate is the interface's or the bond's, and asking for it holds up nothing."""
import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from lab import Collectd
from lab.network import wait_for_bonding

G = 10**9
STUCK = "host-self/count-stuck_devices"
# More than the second after which a silent device is called stuck.
CYCLES_PAST_THE_LIMIT = 8


def gauge(device, name):
    return f"{device}-port1/gauge-{name}"


def gauges(cycle, name):
    """Map each device that has this gauge on its port to the value."""
    return {series.split("-")[0]: value for series, value in cycle.items()
            if series.endswith(gauge("", name))}


def notes(collectd, device, name):
    return [note for note in collectd.notifications if note.series == gauge(device, name)]


def severities(collectd, device, name):
    return [note.severity for note in notes(collectd, device, name)]


def wait_for_gauges(collectd, name, expected):
    for device, value in expected.items():
        collectd.wait_for(gauge(device, name), value)


def mlx5(sim, net, name, **link):
    interface = net.interface(f"{name}_eth", driver="mlx5_core", **link)
    return sim(name, interfaces={1: interface}, counters=["out_of_buffer"]), interface


def bnxt(sim, net, name, **link):
    interface = net.interface(f"{name}_eth", driver="bnxt_en", **link)
    device = sim(name, interfaces={1: interface}, takes_rtnl=True, pma=None, counters=["rx_bytes"])
    return device, interface


def bond(net, name, mode="balance-xor"):
    """Two members of 200 Gb/s, each on its own function."""
    members = [net.interface(f"{name}_{side}", driver="mlx5_core", speed=200000)
               for side in ["left", "right"]]
    net.bond(name, *members, mode=mode)
    return members


def lag(sim, net, name, mode="balance-xor"):
    first, second = members = bond(net, name, mode)
    sim(name, interfaces={1: first}, lag_partner=second)
    return members


def test_the_rate_and_lanes_are_the_links_own(sim, net):
    mlx5(sim, net, "mlx5", speed=400000, lanes=8)
    bnxt(sim, net, "lanes", speed=400000, lanes=4, reports_lanes=True)
    bnxt(sim, net, "nolanes", speed=50000)
    bnxt(sim, net, "unknown", speed=0)
    net.soft_roce("rxe0", net.interface("eth0", speed=400000))
    sim("efa", driver="efa", no_protocol=True, pma=None, counters=["rx_bytes"])
    rates = {"mlx5": 400 * G, "lanes": 400 * G, "nolanes": 50 * G, "rxe0": 400 * G}
    with Collectd() as collectd:
        wait_for_gauges(collectd, "link_rate", rates)
        cycle = collectd.fresh_cycle()
    assert gauges(cycle, "state") == dict.fromkeys([*rates, "unknown", "efa"], 4)
    # The kernel's guesses never show, not even in the first cycle.
    for name, truth in [("link_rate", rates), ("link_lanes", {"mlx5": 8, "lanes": 4})]:
        assert gauges(cycle, name) == truth
        for device in gauges(cycle, "state"):
            assert set(collectd.history(gauge(device, name))) <= {truth.get(device)}
    assert (collectd.warnings(), collectd.notifications) == ([], [])


def test_the_speed_is_asked_for_when_the_carrier_flaps_and_not_in_between(sim, net):
    _, interface = mlx5(sim, net, "mlx5", speed=400000)
    _, other = bnxt(sim, net, "bnxt", speed=400000)
    with Collectd(interval=0.1) as collectd:
        wait_for_gauges(collectd, "link_rate", {"mlx5": 400 * G, "bnxt": 400 * G})
        collectd.wait_cycles(3)
        calls = interface.ethtool_calls()
        collectd.wait_cycles(5)
        assert interface.ethtool_calls() == calls

        # These waits are shorter than the minute after which the speed is asked for anyway.
        for speed, degraded in [(200000, 1), (400000, 0)]:
            interface.renegotiate(speed=speed)
            other.renegotiate(speed=speed)
            wait_for_gauges(collectd, "link_rate", dict.fromkeys(["mlx5", "bnxt"], speed * 10**6))
            wait_for_gauges(collectd, "link_degraded", dict.fromkeys(["mlx5", "bnxt"], degraded))


@pytest.mark.slow
def test_a_device_for_a_whole_bond_has_its_speed_and_is_degraded_by_a_lost_member(sim, net):
    lost = {
        # Without its first member, the kernel gives this one 40 Gb/s.
        "first": lag(sim, net, "first")[0],
        # Without these, nothing changes in the RDMA port, nor for the backup in the speed.
        "second": lag(sim, net, "second")[1],
        "backup": lag(sim, net, "backup", "active-backup")[1],
        "active": lag(sim, net, "active", "active-backup")[0],
        "rxe0": bond(net, "soft")[1],
    }
    net.soft_roce("rxe0", "soft")
    net.vlan("vlan7", "first")
    whole = {**dict.fromkeys(lost, 400 * G), "backup": 200 * G, "active": 200 * G}

    def expect(rates, degraded):
        wait_for_gauges(collectd, "link_rate", rates)
        wait_for_gauges(collectd, "link_degraded", dict.fromkeys(lost, degraded))
        cycle = collectd.fresh_cycle()
        assert (gauges(cycle, "link_rate"), gauges(cycle, "link_lanes")) == (rates, {})

    with Collectd() as collectd:
        expect(whole, 0)
        assert collectd.notifications == []
        for member in lost.values():
            member.set(carrier=False)
        expect(dict.fromkeys(lost, 200 * G), 1)
        for member in lost.values():
            member.set(carrier=True)
        expect(whole, 0)
    for device, member in lost.items():
        assert severities(collectd, device, "link_degraded") == ["warning", "okay"]
        assert member.name in notes(collectd, device, "link_degraded")[0].message
        assert set(collectd.history(gauge(device, "link_rate"))) == {whole[device], 200 * G}
    assert collectd.warnings() == []


def test_a_member_that_is_lost_from_the_start(sim, net):
    lost = {"both": lag(sim, net, "both")[0], "backup": lag(sim, net, "backup", "active-backup")[1]}
    for member in lost.values():
        member.set(carrier=False)
        wait_for_bonding(member, "down")
    with Collectd() as collectd:
        for device, member in lost.items():
            assert collectd.wait_for_notification(f"{device}:1.*{member}").severity == "warning"
            collectd.wait_for(gauge(device, "link_degraded"), 1)
            collectd.wait_for(gauge(device, "link_rate"), 200 * G)
            member.set(carrier=True)
        wait_for_gauges(collectd, "link_degraded", dict.fromkeys(lost, 0))
    for device in lost:
        assert severities(collectd, device, "link_degraded") == ["warning", "okay"]


def test_a_dead_bond_is_active_again_with_the_member_that_the_kernel_does_not_name(sim, net):
    named, other = lag(sim, net, "both")
    # With no active member, an active-backup LAG names its last.
    other_too, named_too = lag(sim, net, "backup", "active-backup")
    with Collectd() as collectd:
        wait_for_gauges(collectd, "state", {"both": 4, "backup": 4})
        for member in [named, other, named_too, other_too]:
            member.set(carrier=False)
        wait_for_gauges(collectd, "state", {"both": 1, "backup": 1})
        collectd.wait_cycles(3)
        assert gauges(collectd.fresh_cycle(), "link_rate") == {}

        other.set(carrier=True)
        other_too.set(carrier=True)
        for name, value in [("state", 4), ("link_rate", 200 * G), ("link_degraded", 1)]:
            wait_for_gauges(collectd, name, {"both": value, "backup": value})


def test_separate_devices_under_one_bond_each_have_their_own_member(sim, net):
    left, right = bond(net, "bond0")
    sim("left", interfaces={1: left})
    sim("right", interfaces={1: right})
    with Collectd() as collectd:
        wait_for_gauges(collectd, "link_rate", {"left": 200 * G, "right": 200 * G})
        right.set(carrier=False)
        collectd.wait_for(gauge("right", "state"), 1)
        collectd.wait_cycles(2)
        assert gauges(collectd.fresh_cycle(), "link_rate") == {"left": 200 * G}
    assert set(collectd.history(gauge("left", "link_rate"))) == {200 * G}
    assert set(collectd.history(gauge("left", "link_degraded"))) == {0}
    assert [note.series for note in collectd.notifications] == [gauge("right", "state")]


def thread_states(pid):
    """Map each thread to its state's letter and to how often it has gone to sleep."""
    threads = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            threads[task.name] = re.search(r"^State:\t(.).*^voluntary_ctxt_switches:\t(\d+)",
                                           (task / "status").read_text(), re.S | re.M).groups()
    return threads


def held_threads(collectd):
    """The states of threads that spend some cycles without a rest (R) or on a kernel lock (D)."""
    before = thread_states(collectd.pid)
    collectd.wait_cycles(3)
    return [state for thread, (state, sleeps) in thread_states(collectd.pid).items()
            if state in "RD" and before.get(thread) == (state, sleeps)]


def port_series(cycle, *devices):
    return {series for series in cycle if series.split("-")[0] in devices}


@pytest.mark.slow
def test_a_driver_that_sleeps_under_the_rtnl_costs_only_the_states_that_need_it(sim, net):
    sim("ib", driver="mlx5_core")
    mlx5(sim, net, "mlx5")
    mlx5(sim, net, "unplugged", carrier=False)
    counting, _ = bnxt(sim, net, "bnxt")
    bnxt(sim, net, "twin")
    bnxt(sim, net, "down", carrier=False)
    net.soft_roce("rxe0", net.interface("eth0"))
    free, waiting = ["ib", "mlx5", "unplugged"], ["bnxt", "twin", "rxe0"]
    with Collectd() as collectd:
        wait_for_gauges(collectd, "link_rate", dict.fromkeys(["mlx5", *waiting], 100 * G))
        usual = collectd.fresh_cycle()
        with net.rtnl_held():
            collectd.wait_cycles(CYCLES_PAST_THE_LIMIT)
            assert held_threads(collectd) == ["D"]
            counting.set_counters(rx_bytes=1234)
            cycle = collectd.fresh_cycle()
            assert port_series(cycle, *free) == port_series(usual, *free)
            assert cycle["bnxt-port1/total_bytes-rx"] == 1234
            assert {series for series in usual if "/gauge-" not in series} <= set(cycle)
            assert not set(waiting) & set(gauges(cycle, "state"))
            assert collectd.notifications == []
        collectd.wait_until(lambda: set(usual) <= set(collectd.last_cycle()), "all series")
        assert held_threads(collectd) == []
    assert set(collectd.history(STUCK)) == {0}


@pytest.mark.slow
def test_a_queue_for_a_slow_rtnl_costs_no_reading_of_the_counters(sim, net):
    names = [f"bnxt{n}" for n in range(12)]
    interfaces = [bnxt(sim, net, name)[1] for name in names]

    def readings():
        return [len(collectd.history(f"{name}-port1/total_bytes-rx")) for name in names]

    with Collectd(interval=2) as collectd:
        collectd.wait_cycles(1)
        # Each answer comes in time, but all of them would take over two intervals.
        for interface in interfaces:
            interface.delay(0.35)
        before = readings()
        collectd.wait_cycles(6)
        gained = [after - count for count, after in zip(before, readings())]
        for interface in interfaces:
            interface.delay(0)
    assert min(gained) >= 5
    assert set(collectd.history(STUCK)) == {0}


def test_collectd_starts_under_a_held_rtnl(sim, net):
    mlx5(sim, net, "mlx5")
    bnxt(sim, net, "bnxt")[0].set_counters(rx_bytes=7)
    lag(sim, net, "lag")
    with contextlib.ExitStack() as rtnl:
        rtnl.enter_context(net.rtnl_held())
        with Collectd() as collectd, rtnl:
            collectd.wait_for("bnxt-port1/total_bytes-rx", 7)
            wait_for_gauges(collectd, "state", {"mlx5": 4, "lag": 4})
            assert held_threads(collectd) == ["D"]
            rtnl.close()
            wait_for_gauges(collectd, "link_rate", {"mlx5": 100 * G, "bnxt": 100 * G,
                                                    "lag": 400 * G})
    assert set(collectd.history(gauge("lag", "link_rate"))) == {400 * G}
    assert set(collectd.history(STUCK)) == {0}


def test_collectd_stops_while_a_driver_hangs_in_our_own_question(sim, net):
    device, interface = mlx5(sim, net, "mlx5", speed=400000)
    # What the abandoned thread may still use is never freed, on purpose.
    with Collectd(env={"ASAN_OPTIONS": "detect_leaks=0"}) as collectd:
        collectd.wait_for(gauge("mlx5", "link_rate"), 400 * G)
        try:
            interface.hang()
            interface.renegotiate(speed=200000)
            collectd.wait_until(interface.waiting, "the question")
            device.set_pma(symbol_error=3)
            collectd.wait_for("mlx5-port1/errors-symbol_error", 3)
            # The old speed is known to be in doubt.
            assert collectd.fresh_cycle().get(gauge("mlx5", "link_rate")) in (None, 200 * G)

            os.kill(collectd.pid, signal.SIGTERM)
            collectd.wait_for_log("leaving behind threads")
        finally:
            interface.release()


def test_a_link_that_returns_under_a_held_rtnl_is_not_called_down(sim, net):
    _, interface = mlx5(sim, net, "mlx5", carrier=False)
    with Collectd() as collectd:
        collectd.wait_for(gauge("mlx5", "state"), 1)
        collectd.wait_cycles(3)
        # The driver goes by the carrier, while `operstate` follows only once the RTNL is free.
        with net.rtnl_held():
            interface.set(carrier=True)
            collectd.wait_for(gauge("mlx5", "state"), 4)
        collectd.wait_for(gauge("mlx5", "link_rate"), 100 * G)
