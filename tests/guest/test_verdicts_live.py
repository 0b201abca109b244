# SPDX-License-Identifier: MIT
"""doctor's verdicts on a live kernel. tests/host/test_verdicts.py has the whole table.

A run is dear under emulation, so each case is one adapter of a large node.
"""
import collections

import pytest

from lab import run, simhca
from lab.doctor import (CRITICAL, MINUTE, OK, TERABYTES, UNKNOWN, WARNING, State, Verdict,
                        critical, warning)
from lab.network import wait_for_bonding
from lab.rdmastat import rdmastat

SLOW = "--timeout=30"
RAIL = {"speed": "NDR", "counters": ["out_of_buffer", "np_cnp_sent"]}
UNCABLED = {"state": "down", "phys_state": "polling", "lid": 0xffff}
VIRTUAL = {"physfn": "steady"}
WIDE = {"pma": "wide_errors"}


@pytest.fixture
def state(tmp_path):
    return State(tmp_path / "doctor.state")


def doctor(*flags, seconds=0):
    return Verdict(SLOW, *flags, seconds)


def nothing(device):
    pass


def knobs(**values):
    return lambda device: device.set(**values)


def counts(**values):
    return lambda device: device.add_pma(values)


def driver_counts(**values):
    return lambda device: device.add_counters(values)


def flaps(times):
    def flap(device):
        for _ in range(times):
            device.link_down()
            device.link_up()
    return flap


def clear(device):
    run("perfquery", "-R", "-C", device.name, "-P", 1, 1, 1)


def fault(finding_id, severity=warning, blame="hardware"):
    return lambda name: severity(finding_id, f"{name}:1", blame)


DOWN, INACTIVE = fault("link_down", critical), fault("link_inactive", critical)
MISMATCH, SATURATED, ROSE = map(fault, ("profile_mismatch", "counter_saturated", "counter_rose"))

# As on saved trees: the faults found alone, with a state, and with a profile and a state. Each
# is the one before unless it is given. `adapter` is how it differs from a rail.
Case = collections.namedtuple("Case", "change alone state profile adapter",
                              defaults=([], None, None, {}))

HEALTHY = {
    "steady": Case(nothing),
    "spare": Case(nothing, adapter=UNCABLED),
    "spare_bounced": Case(counts(link_downed=1), adapter=UNCABLED),
    "storage": Case(nothing, adapter={"speed": "EDR"}),
    "idle_vf": Case(nothing, adapter={**VIRTUAL, **UNCABLED}),
    "stopped_vf": Case(lambda device: device.link_down(), adapter=VIRTUAL),
    "removed_vf": Case(lambda device: device.remove(), adapter=VIRTUAL),
    "renamed": Case(lambda device: device.rename("ibp24s0")),
    "cleared": Case(clear),
    "one_error": Case(counts(symbol_error=1), adapter=WIDE),
    "two_drops": Case(flaps(2)),
    "congested": Case(counts(port_xmit_wait=2**32)),
    "throttled": Case(driver_counts(np_cnp_sent=10**6)),
    "no_buffers": Case(driver_counts(out_of_buffer=4),
                       state=[fault("counter_rose", blame="traffic")]),
}

BROKEN = {
    "lost": Case(lambda device: device.remove(), state=[fault("port_gone", critical)],
                 profile=[fault("port_gone", critical),
                          lambda name: critical("ports_missing", "node")]),
    "dropped": Case(lambda device: device.link_down(), [DOWN]),
    "disabled": Case(knobs(state="down", phys_state="disabled"), [DOWN]),
    "no_manager": Case(knobs(state="init"), [INACTIVE]),
    "armed": Case(knobs(state="armed"), [INACTIVE]),
    "half_width": Case(knobs(width="2x"), [fault("fewer_lanes")], profile=[MISMATCH]),
    "slow": Case(knobs(speed="HDR"), profile=[MISMATCH]),
    "flapping": Case(flaps(3), state=[fault("link_flapping", critical)]),
    "dirty": Case(counts(symbol_error=5000), state=[fault("bit_error_rate")]),
    "filthy": Case(counts(symbol_error=881_000), state=[fault("bit_error_rate", critical)],
                   adapter=WIDE),
    "full": Case(counts(symbol_error=881_000), [SATURATED], [SATURATED, fault("bit_error_rate")]),
    "retraining": Case(counts(link_error_recovery=10), state=[ROSE]),
    "corrupting": Case(counts(port_rcv_errors=500), state=[ROSE]),
}


def faults_of(cases, way):
    faults = []
    for name, case in cases.items():
        given = [each for each in (case.alone, case.state, case.profile)[:way + 1]
                 if each is not None]
        faults += [make(name) for make in given[-1]]
    return sorted(faults)


def test_every_broken_adapter_is_found_and_no_healthy_one(sim, state, tmp_path):
    devices = {}
    for name, case in {**HEALTHY, **BROKEN}.items():
        devices[name] = sim(name, **{**RAIL, **case.adapter})
        if "state" not in case.adapter:
            devices[name].set_pma(TERABYTES, link_downed=20, port_rcv_errors=900)
    profile = tmp_path / "profile.cfg"
    rdmastat(SLOW, "profile", "--output", profile)
    assert doctor(state.flag).status == OK
    # In so long, 881,000 errors are a rate above 1e-9 and 65,535 are not.
    state.let_pass(5 * MINUTE)

    ways = [[], [state.flag], [state.flag, f"--profile={profile}", "--judge=hardware"]]
    changed = {}
    for cases, statuses in (HEALTHY, [OK, WARNING, OK]), (BROKEN, [CRITICAL] * 3):
        for name, case in cases.items():
            case.change(devices[name])
        changed |= cases
        for way, flags in enumerate(ways):
            verdict = doctor(*flags)
            assert verdict.faults == faults_of(changed, way), verdict
            assert verdict.status == statuses[way], verdict


def test_drops_count_once_through_clears_a_change_of_source_and_a_rename(sim, state):
    devices = [sim("narrow"), sim("wide", **WIDE)]

    def drops(*flags):
        verdict = doctor(state.flag, *flags)
        assert {each.id for each in verdict.faults} <= {"link_flapping"}, verdict
        return {each["subject"]: int(each["evidence"].split()[0]) for each in verdict.details
                if each["id"] == "link_flapping"}

    for device in devices:
        device.set_pma(link_downed=40, symbol_error=30000)
    assert drops() == {}
    for device in devices:
        clear(device)
        flaps(3)(device)
    # Unlike a saved tree, a live kernel shows that this was no reload.
    assert drops() == {"narrow:1": 3, "wide:1": 3}
    assert drops("--port-counter-source=sysfs") == {"narrow:1": 3, "wide:1": 3}
    for device, name in zip(devices, ["first", "narrow"]):
        flaps(1)(device)
        device.rename(name)
    assert drops() == {"first:1": 4, "narrow:1": 4}


def test_a_driver_that_is_unloaded_fails_and_its_return_invents_nothing(sim, state):
    device = sim(counters={"out_of_buffer": 7})
    assert doctor(state.flag).status == OK
    simhca.unload()
    assert doctor(state.flag).faults == [critical("no_port", "node"),
                                         critical("port_gone", "sim0:1")]
    device.create()
    device.set_pma(link_downed=5, symbol_error=9000)
    verdict = doctor(state.flag)
    assert verdict.status == OK and "earlier_errors" in verdict.ids, verdict


def test_lost_carriers_outlast_a_reload_and_the_reloads_own_do_not_count(net, state):
    """On Soft-RoCE, which keeps its GUID as an adapter does."""
    cable = net.interface("eth0")
    net.soft_roce("rxe0", cable)
    assert doctor(state.flag).status == OK
    for _ in range(3):
        cable.renegotiate()
    flapping = "rxe0:1: 3 link drops in the last hour"
    assert doctor(state.flag).summary == flapping
    run("rdma", "link", "delete", "rxe0")
    cable.renegotiate()
    run("rdma", "link", "add", "rxe0", "type", "rxe", "netdev", cable)
    assert doctor(state.flag).summary == flapping


def test_a_bonds_member_that_flaps_and_is_lost_fails_the_node(sim, net, state):
    first, second = net.interface("eth0"), net.interface("eth1")
    run("ip", "link", "set", net.bond("bond0", first, second), "up")
    sim("bonded", interfaces={1: first}, lag_partner=second)
    for member in first, second:
        wait_for_bonding(member, "up")
    assert doctor(state.flag).status == OK
    for member in first, second:
        member.renegotiate()
    second.set(carrier=False)
    wait_for_bonding(first, "up")
    wait_for_bonding(second, "down")
    assert doctor(state.flag).faults == [warning("bond_member_lost", "bonded:1"),
                                         critical("link_flapping", "bonded:1")]


def test_a_stuck_device_is_hardware_and_a_silent_port_is_unknown(sim, state):
    stuck, silent = sim("stuck"), sim("silent")
    assert doctor(state.flag).status == OK
    silent.set(fail_port=True)
    verdict = doctor(state.flag, "--judge=hardware")
    assert verdict.status == UNKNOWN and "silent" in verdict.summary, verdict
    silent.remove()
    stuck.hang()
    verdict = Verdict("--timeout=2", "--port=stuck", state.flag, "--judge=hardware", 0)
    assert verdict.faults == [critical("device_stuck", "stuck")], verdict
    assert verdict.only("device_stuck")["firmware"] == "1.0.0"


def test_what_happens_between_a_runs_two_readings_fails_it(sim, state):
    dropping, leaving, noisy = map(sim, ["dropping", "leaving", "noisy"])
    doctor(state.flag)
    # A clean past must not hide the burst.
    state.let_pass(50 * MINUTE)
    with state.between_readings(SLOW, seconds=3) as verdict:
        flaps(1)(dropping)
        noisy.add_pma(symbol_error=100)
        leaving.remove()
    assert verdict.result().faults == [
        warning("bit_error_rate", "noisy:1"), critical("device_gone", "leaving"),
        critical("link_dropped", "dropping:1")], verdict.result()
