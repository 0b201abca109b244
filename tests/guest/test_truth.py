# SPDX-License-Identifier: MIT
"""Each row of the ledger's table, from the adapter's registers to collectd's writers."""
import pytest

from lab import Collectd, perfquery, run
from lab.expected import NARROW_COUNTS, counters_of

MAD, SYSFS = 1, 2
RX = "sim0-port1/total_bytes-rx"
SYMBOL = "sim0-port1/errors-symbol_error"
SOURCE = "sim0-port1/gauge-counter_source"


def steps(collectd, series):
    """The values of a series, without repeats."""
    history = collectd.history(series)
    return [value for i, value in enumerate(history) if i == 0 or value != history[i - 1]]


def messages(collectd):
    return [(note.severity, note.series, note.message) for note in collectd.notifications]


def test_wrap_clear_and_lasting_dip(sim):
    device = sim(counters={"out_of_buffer": 2**32 - 10, "big_counter": 2**32 - 10, "dipper": 1000})
    device.set_pma(symbol_error=100, port_rcv_data=2**40)
    with Collectd() as collectd:
        collectd.fresh_cycle()
        device.set_counters(out_of_buffer=5, big_counter=5, dipper=900)
        run("perfquery", "-R", 1, 1, 0xffff)
        run("perfquery", "-x", "-R")
        collectd.wait_cycles(3, "sim0-port1/derive-dipper")
        device.add_pma(symbol_error=2, port_rcv_data=10)
        device.add_counters(dipper=7)
        collectd.fresh_cycle()
    assert steps(collectd, "sim0-port1/errors-out_of_buffer") == [2**32 - 10, 2**32 + 5]
    assert steps(collectd, "sim0-port1/derive-big_counter") == [2**32 - 10, 2**32 - 5]
    assert steps(collectd, "sim0-port1/derive-dipper") == [1000, 1007]
    assert steps(collectd, SYMBOL) == [100, 102]
    assert steps(collectd, RX) == [2**42, 2**42 + 40]


def test_a_dip_and_its_recovery_add_nothing(sim):
    device = sim(counters={"dipper": 1000}, roce=True)
    with Collectd(interval=0.3) as collectd:
        collectd.wait_for("sim0-port1/derive-dipper")
        device.hang("port")
        collectd.wait_until(device.waiting, "a reading")
        asked = device.queries()["pma"]
        # Driver counters are read before the PMA, so a reading held there has seen the dip.
        device.set_counters(dipper=600)
        device.hang("pma")
        collectd.wait_until(lambda: device.queries()["pma"] > asked, "the rest of the reading")
        device.set_counters(dipper=1003)
        device.release()
        collectd.wait_for("sim0-port1/derive-dipper", lambda value: value != 1000)
    assert steps(collectd, "sim0-port1/derive-dipper") == [1000, 1003]


@pytest.mark.parametrize("source", ["mad", "sysfs"])
def test_a_counter_at_its_ceiling_is_sent_once_then_flagged(sim, source):
    device = sim(pma="narrow")
    device.set_pma(symbol_error=65000, port_rcv_data=1)
    flag = "sim0-port1/gauge-saturated_symbol_error"
    with Collectd(f'PortCounterSource "{source}"') as collectd:
        assert flag not in collectd.fresh_cycle()
        device.set_pma(symbol_error=70000, port_rcv_data=2**33)
        collectd.wait_for("sim0-port1/count-saturated_counters", 2)
        cycle = collectd.fresh_cycle()
        assert cycle[flag] == cycle["sim0-port1/gauge-saturated_port_rcv_data"] == 1
        assert SYMBOL not in cycle and RX not in cycle
        assert collectd.history(SYMBOL).count(65535) == 1
        assert device.queries()["sets"] == 0

        run("perfquery", "-R", 1, 1, 0x1)
        device.add_pma(symbol_error=4)
        collectd.wait_for(SYMBOL, 65539)
        cycle = collectd.fresh_cycle()
    assert (cycle[flag], cycle["sim0-port1/count-saturated_counters"]) == (0, 1)
    assert [note[0] for note in messages(collectd) if note[1] == flag] == ["warning", "okay"]


def test_a_field_wired_to_zero_is_served_by_its_twin(sim):
    device = sim(pma="wide_errors")
    device.wire_to_zero("port_rcv_data", "symbol_error")
    device.set_pma(port_rcv_data=1000, port_xmit_data=2**40, port_rcv_errors=70000)
    with Collectd() as collectd:
        collectd.fresh_cycle()
        device.add_pma(port_rcv_data=1, symbol_error=3)
        collectd.wait_for(SYMBOL, 3)
        device.set_pma(port_rcv_data=2**35)
        cycle = collectd.fresh_cycle()
        # Sysfs shows the dead field, whose flat line must not be passed on.
        device.set(drop_mads=True)
        collectd.wait_for(SOURCE, SYSFS)
        assert RX not in collectd.fresh_cycle()
    assert steps(collectd, RX) == [4000, 4004, 4 * (2**32 - 1)]
    assert cycle["sim0-port1/count-saturated_counters"] == 1
    assert cycle["sim0-port1/total_bytes-tx"] == 2**42
    assert cycle["sim0-port1/errors-port_rcv_errors"] == 70000


@pytest.mark.parametrize("pma, fault", [("extended", "drop_mads"), ("wide_errors", "mad_status")])
def test_a_change_of_source_makes_no_jump_and_loses_no_error(sim, pma, fault):
    device = sim(pma=pma)
    device.set_pma(symbol_error=10, port_rcv_data=1000)
    device.qp1_offsets(port_rcv_data=10**9)
    first = 4 * (10**9 + 1000)
    asked_by_kernel = device.queries()["class_port_info"]
    with Collectd() as collectd:
        collectd.wait_for(SOURCE, MAD)
        device.set(**{fault: 0x0c if fault == "mad_status" else True, "pma/add/symbol_error": 5})
        by_mad = collectd.count(SOURCE)
        collectd.wait_for(SOURCE, SYSFS)
        assert collectd.history(SOURCE).index(SYSFS) - by_mad < 3
        device.add_pma(symbol_error=1, port_rcv_data=100)
        collectd.wait_for(RX, first + 400)

        tried = device.queries()["qp1_mads"]
        collectd.wait_until(lambda: device.queries()["qp1_mads"] > tried, "a retry")
        device.set(**{fault: 0, "pma/add/symbol_error": 2})
        collectd.wait_for(SOURCE, MAD)
        device.add_pma(port_rcv_data=1)
        collectd.wait_for(RX, first + 404)
    assert steps(collectd, RX) == [first, first + 400, first + 404]
    assert steps(collectd, SYMBOL) == [10, 15, 16, 18]
    assert len(collectd.warnings()) == 1
    assert collectd.log.count("sim0:1: reading port counters by MAD works again") == 1
    assert device.queries()["class_port_info"] == asked_by_kernel + 1


def test_what_cannot_be_read_is_left_out_retried_less_and_logged_once(sim):
    device = sim(counters={"out_of_buffer": 3}, roce=True)
    device.set_pma(NARROW_COUNTS)
    with Collectd(interval=0.1) as collectd:
        whole = collectd.fresh_cycle()
        device.hang("port")
        collectd.wait_until(device.waiting, "a reading")
        device.set(fail_counters=True, fail_stats=True, fail_port=True, hang=0)
        collectd.wait_until(lambda: len(collectd.warnings()) >= 3)
        collectd.wait_cycles(2)
        assert set(counters_of(collectd.fresh_cycle(), "sim0-port1")) == {
            series for series in counters_of(whole, "sim0-port1")
            if series.startswith(("total_bytes-", "packets-"))}
        assert "sim0-port1/gauge-state" not in collectd.last_cycle()

        before, cycles = device.queries(), collectd.count(RX)
        collectd.wait_cycles(10, RX)
        after, cycles = device.queries(), collectd.count(RX) - cycles
        # Eight wide files a cycle still work; of the rest, one file is tried now and then.
        assert after["pma"] - before["pma"] <= 8 * (cycles + 1) + 2
        assert after["stats"] - before["stats"] <= 2
        assert after["port"] - before["port"] <= 2
        assert collectd.latest("host-self/derive-read_errors") >= 9
        warnings = collectd.warnings()

        device.set(fail_counters=False, fail_stats=False, fail_port=False)
        collectd.wait_until(lambda: whole.keys() == collectd.last_cycle().keys(), "recovery")
    assert collectd.warnings() == warnings
    assert {"sim0:1: cannot read the driver's counters: Invalid argument",
            "sim0:1: cannot read the error counters in counters/: Invalid argument",
            "sim0:1: cannot read the port's state: Input/output error"} == set(warnings)
    assert collectd.log.count("works again") == 3
    assert all(0 not in collectd.history(f"sim0-port1/{series}")
               for series in counters_of(whole, "sim0-port1"))


def test_clear_saturating_clears_only_narrow_counters_past_half(sim):
    narrow, wide = sim(), sim(pma="wide_errors")
    counts = {"symbol_error": 32768, "port_rcv_errors": 32767, "local_link_integrity_errors": 9,
              "excessive_buffer_overrun_errors": 7, "port_xmit_wait": 2**31 + 1,
              "port_rcv_data": 2**31 + 2}
    narrow.set_pma(counts)
    wide.set_pma(counts)
    with Collectd("ClearSaturating true") as collectd:
        collectd.fresh_cycle()
        left = perfquery("sim0")
        assert {name: left[name] for name in counts} == {
            **counts, "symbol_error": 0, "local_link_integrity_errors": 0, "port_xmit_wait": 0}
        assert narrow.queries()["sets"] == 1
        # More than it held before, which without knowing of the clear would read as a small rise.
        narrow.add_pma(symbol_error=40000)
        collectd.wait_for(SYMBOL, 72768)
        narrow.add_pma(symbol_error=40001)
        collectd.wait_for(SYMBOL, 112769)
    assert collectd.latest("sim0-port1/derive-port_xmit_wait") == 2**31 + 1
    assert wide.queries()["sets"] == 0


def test_a_clear_that_the_agent_ignores_is_not_counted_twice(sim):
    device = sim(ignore_sets=True)
    device.set_pma(symbol_error=40000)
    with Collectd("ClearSaturating true", interval=0.1) as collectd:
        collectd.wait_cycles(8, SYMBOL)
    assert steps(collectd, SYMBOL) == [40000]
    assert device.queries()["sets"] < collectd.count(SYMBOL) - 2
    assert collectd.warnings() == [
        "sim0:1: cannot clear port counters: the agent ignores the request"]


def test_a_flap_is_counted_although_its_narrow_register_is_full(sim):
    device = sim(pma="wide_errors")
    device.set_pma(link_downed=300)
    with Collectd() as collectd:
        collectd.wait_for(SOURCE, MAD)
        device.link_down()
        collectd.wait_for(SOURCE, SYSFS)
        collectd.wait_cycles(1, SOURCE)
        device.link_up()
        collectd.wait_for("sim0-port1/errors-link_downed", 301)
    assert [note[0] for note in messages(collectd)] == ["failure", "okay"]


def test_a_down_port_reports_its_state_and_counts_the_flap(sim):
    device, unused = sim(pma="wide_errors"), sim(state="down", phys_state="disabled")
    state = "sim0-port1/gauge-state"
    with Collectd() as collectd:
        collectd.fresh_cycle()
        device.link_down()
        collectd.wait_for(state, 1)
        cycle = collectd.fresh_cycle()
        before = device.queries()
        collectd.wait_cycles(3)
        assert {**device.queries(), "port": 0} == {**before, "port": 0, "stats": before["stats"]}
        assert cycle["sim0-port1/errors-link_downed"] == 1
        assert not {"sim0-port1/gauge-link_rate", "sim0-port1/gauge-link_lanes"} & cycle.keys()

        device.link_up(width="1x")
        collectd.wait_for("sim0-port1/gauge-link_degraded", 1)
        assert collectd.latest("sim0-port1/gauge-link_rate") == 25e9
        collectd.wait_for(SOURCE, MAD)
        # Down and up again between two readings.
        device.set(width="4x", **{"pma/add/link_downed": 1})
        collectd.wait_for("sim0-port1/gauge-link_rate", 100e9)
        collectd.fresh_cycle()
    assert steps(collectd, "sim0-port1/errors-link_downed") == [0, 1, 2]
    assert collectd.latest("sim1-port1/gauge-state") == 1
    assert unused.queries()["qp1_mads"] == 0
    degraded = "sim0-port1/gauge-link_degraded"
    assert [note[:2] for note in messages(collectd)] == [
        ("failure", state), ("okay", state), ("warning", degraded),
        ("failure", state), ("okay", state), ("okay", degraded)]
    assert messages(collectd)[2][2] == "sim0:1: link is degraded: 25 Gb/s instead of 100"
