# SPDX-License-Identifier: MIT
"""Devices that come, go and get stuck while the daemon runs."""
import os
import time

import pytest

from lab import Collectd, run, simhca, wait_until

DEVICES = "host-self/count-devices"
STUCK = "host-self/count-stuck_devices"


def notes(collectd):
    return [(note.severity, note.message) for note in collectd.notifications]


def cycles_until(collectd, change, series, value):
    """How many cycles ended between a change and the first sample that shows it."""
    change()
    changed = time.time()
    collectd.wait_for(series, value)
    seen = next(sample.time for sample in collectd.samples(series)
                if sample.value == value and sample.time > changed - collectd.interval)
    return sum(changed < sample.time < seen for sample in collectd.samples(DEVICES))


def test_devices_come_are_renamed_reload_and_go(sim):
    sim("steady")
    with Collectd(interval=0.3) as collectd:
        collectd.fresh_cycle()
        descriptors = collectd.descriptors("infiniband")
        device = sim("new", counters={"out_of_buffer": 1000})
        assert cycles_until(collectd, lambda: None, "new-port1/errors-out_of_buffer", 1000) <= 2
        device.set_counters(out_of_buffer=3)
        collectd.wait_for("new-port1/errors-out_of_buffer", 1003)

        assert cycles_until(collectd, lambda: device.rename("ib.7"),
                            "ib_7-port1/errors-out_of_buffer", 1003) <= 2
        assert not [series for series in collectd.fresh_cycle() if series.startswith("new")]
        assert notes(collectd) == []
        device.rename("new")
        collectd.wait_cycles(1, "new-port1/errors-out_of_buffer")

        assert cycles_until(collectd, device.recreate, "new-port1/errors-out_of_buffer", 1000) <= 2
        assert cycles_until(collectd, device.remove, DEVICES, 1) <= 2
        collectd.wait_until(lambda: collectd.descriptors("infiniband") == descriptors)
    assert set(collectd.history("new-port1/errors-out_of_buffer")) == {1000, 1003}
    assert notes(collectd) == [("failure", "new: device is gone"), ("okay", "new: device is back"),
                               ("failure", "new: device is gone")]


def test_idle_descriptors_let_the_driver_unload(sim):
    devices = [sim(width="4x"), sim(roce=True, device_counters=["keep_alive_rcvd"])]
    with Collectd() as collectd:
        collectd.fresh_cycle()
        kept = collectd.descriptors("infiniband")
        assert any("umad" in path for path in kept) and any("counters/" in path for path in kept)
        simhca.unload()
        collectd.wait_for(DEVICES, 0)
        collectd.wait_until(lambda: not collectd.descriptors("infiniband"))
        devices[0].create()
        devices[0].set(width="1x", lid=5)
        # The best rate is remembered through the reload.
        collectd.wait_for("sim0-port1/gauge-link_degraded", 1)
        collectd.wait_for("sim0-port1/gauge-counter_source", 1)


def test_a_device_that_moves_to_another_namespace(sim):
    sim("stays")
    sim("moves", roce=True, user_verbs=True)
    run("rdma", "system", "set", "netns", "exclusive")
    run("ip", "netns", "add", "pod")
    run("ip", "netns", "attach", "host", os.getpid())
    try:
        with Collectd() as collectd:
            collectd.fresh_cycle()
            run("rdma", "dev", "set", "moves", "netns", "pod")
            collectd.wait_for_notification("moves: .* another network namespace")
            collectd.wait_for(DEVICES, 1)
            run("ip", "netns", "exec", "pod", "rdma", "dev", "set", "moves", "netns", "host")
            collectd.wait_cycles(1, "moves-port1/total_bytes-rx")
        assert collectd.log.count("exclusive network namespace mode") == 1
    finally:
        run("ip", "-all", "netns", "delete")
        # The kernel lets go of a namespace some time later, and refuses the change until then.
        wait_until(lambda: os.system("rdma system set netns shared 2>/dev/null") == 0, "the mode")


def longest_gap(samples):
    return max(b.time - a.time for a, b in zip(samples, samples[1:]))


@pytest.mark.parametrize("stall", [lambda device: device.hang(), lambda device: device.delay(5)],
                         ids=["for_good", "five_seconds"])
def test_stuck_devices_cost_a_healthy_one_at_most_two_samples(sim, stall):
    stuck = [sim(roce=i % 2, counters=["out_of_buffer"]) for i in range(15)]
    sim("healthy")
    healthy = "healthy-port1/total_bytes-rx"
    with Collectd(interval=0.5) as collectd:
        collectd.fresh_cycle()
        start = collectd.count(healthy) - 1
        for device in stuck:
            stall(device)
        collectd.wait_for(STUCK, 15)
        collectd.wait_cycles(1, healthy)
        samples = collectd.samples(healthy)[start:]
        assert round((samples[-1].time - samples[0].time) / 0.5) + 1 - len(samples) <= 2
        # None is asked again while it is stuck.
        assert max(device.waiting() for device in stuck) == 1

        for device in stuck:
            device.release()
        collectd.wait_for(STUCK, 0)
        collectd.fresh_cycle()
        collectd.wait_until(lambda: collectd.threads("rdma") <= 3, "the extra threads to end")
    assert sorted(severity for severity, _ in notes(collectd)) == ["failure"] * 15 + ["okay"] * 15
    # What a stuck reading gathered while it waited is not passed off as one interval's traffic.
    assert longest_gap(collectd.samples("sim0-port1/total_bytes-rx")) > 1
    assert collectd.count("sim0-port1/total_bytes-rx") < collectd.count("sim0-port1/gauge-state")


def test_a_slow_device_gives_no_counters_unless_they_are_read_rarely_enough(sim):
    device = sim(roce=True, pma=None, counters={"out_of_buffer": 1})
    device.delay(0.6)
    series = "sim0-port1/errors-out_of_buffer"
    with Collectd() as often, Collectd('CollectInterval "driver" 60') as rarely:
        often.wait_until(lambda: often.count("sim0-port1/gauge-state") >= 2)
        assert (often.count(series), often.latest(STUCK)) == (0, 1)
        rarely.wait_for(series, 1)
        device.release()
        often.wait_for(series, 1)


def test_an_ethernet_port_without_carrier_is_not_asked_again_and_again(rxe):
    def complaints():
        """Soft-RoCE makes one for each port query, as a dummy link has no speed."""
        return run("dmesg").count(f"{rxe.link} speed is unknown")

    state = "rxe0-port1/gauge-state"
    with Collectd(interval=0.1) as collectd:
        collectd.wait_for(state, 4)
        run("ip", "link", "set", rxe.link, "carrier", "off")
        collectd.wait_for(state, 1)
        collectd.wait_cycles(2, state)
        before = complaints()
        collectd.wait_cycles(3, state)
        assert complaints() == before > 0
        run("ip", "link", "set", rxe.link, "carrier", "on")
        collectd.wait_for(state, 4)


def test_with_every_device_stuck_others_keep_time_and_shutdown_returns(sim):
    devices = [sim() for _ in range(6)]
    with Collectd(extra="ReadThreads 1\nLoadPlugin uptime", interval=1) as collectd:
        collectd.fresh_cycle()
        start = collectd.count("/uptime", "uptime")
        for device in devices:
            device.hang()
        collectd.wait_for(STUCK, 6)
        collectd.wait_cycles(1, "/uptime", "uptime")
        assert longest_gap(collectd.samples("/uptime", "uptime")[start - 1:]) < 2

        os.kill(collectd.pid, 15)
        collectd.wait_for_log("Stopping .* write threads|Exiting normally")
        began = time.monotonic()
        collectd.wait_for_log("leaving behind threads that are stuck")
        assert time.monotonic() - began < 2
        for device in devices:
            device.release()


def test_a_stuck_device_can_be_removed_and_its_successor_is_read(sim):
    device = sim()
    with Collectd() as collectd:
        collectd.fresh_cycle()
        device.hang()
        collectd.wait_for(STUCK, 1)
        device.recreate()
        device.set_pma(symbol_error=5)
        collectd.wait_for("sim0-port1/errors-symbol_error", 5)
        assert collectd.fresh_cycle()[STUCK] == 0


def test_descriptors_stay_within_a_budget(sim):
    for i in range(12):
        sim(roce=True).set_pma(symbol_error=i + 1)
    with Collectd(prefix=["prlimit", "--nofile=128"], extra="LoadPlugin entropy",
                  interval=0.5) as collectd:
        cycle = collectd.fresh_cycle()
        # It opens a file for each reading.
        collectd.wait_cycles(1, "/entropy", "entropy")
        collectd.wait_until(lambda: len(collectd.descriptors("infiniband")) == 128 // 4)
    assert [cycle[f"sim{i}-port1/errors-symbol_error"] for i in range(12)] == list(range(1, 13))
    assert collectd.warnings() == []
