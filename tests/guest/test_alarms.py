# SPDX-License-Identifier: MIT
"""Every alarm gets one okay, under its own identifier, through reloads and renames."""
import pytest

from lab import Collectd, run

# No MADs: Linux 6.12 can use a freed agent to answer one while its device is being removed.
BY_SYSFS = 'PortCounterSource "sysfs"'
OPTIONS = f'{BY_SYSFS}\nExpectRate "/^degraded/" 100'
DOWN = {"state": "down", "phys_state": "polling"}
CEILING = {"pma/set/link_error_recovery": 255}

# The knobs that raise each alarm of a port, and those that end it. A new LID has the rate read.
FAULTS = {
    "down": (DOWN, {"state": "active", "phys_state": "link_up"}),
    "degraded": ({"width": "1x", "lid": 8}, {"width": "4x", "lid": 9}),
    "saturated": (CEILING, dict.fromkeys(CEILING, 0)),
}
PORT_ALARMS = {"down-port1/gauge-state", "degraded-port1/gauge-link_degraded",
               "saturated-port1/gauge-saturated_link_error_recovery"}

renaming = pytest.mark.parametrize("suffix", ["", "_anew"], ids=["same_name", "another_name"])


def standing_alarms(collectd):
    """What a receiver that pairs notifications by their identifier still shows."""
    standing = set()
    for note in collectd.notifications:
        if note.severity == "okay":
            assert note.series in standing, f"an okay without an alarm: {note}"
        else:
            assert note.series not in standing, f"raised twice: {note}"
        standing ^= {note.series}
    return standing


def await_readings(collectd, names):
    for name in names:
        collectd.wait_cycles(2, f"{name}-port1/gauge-state")
    collectd.wait_cycles(1)


def raise_port_alarms(collectd, devices):
    collectd.fresh_cycle()
    for name, (fault, _) in FAULTS.items():
        devices[name].set(**fault)
    collectd.wait_until(lambda: standing_alarms(collectd) == PORT_ALARMS, "the alarms")


def make_stuck(collectd, device):
    device.hang("port")
    return collectd.wait_for_notification("stuck").series


def unload(collectd, devices):
    for device in devices:
        device.remove()
    collectd.wait_for("host-self/count-devices", 0)


@renaming
def test_alarms_that_a_reload_cures_get_their_okay(sim, suffix):
    devices = {name: sim(name) for name in [*FAULTS, "stuck"]}
    with Collectd(OPTIONS) as collectd:
        raise_port_alarms(collectd, devices)
        make_stuck(collectd, devices["stuck"])
        unload(collectd, devices.values())
        assert len(standing_alarms(collectd) - PORT_ALARMS) >= len(devices)

        for name in devices:
            sim(name + suffix, function=name)
        await_readings(collectd, [name + suffix for name in devices])
        assert standing_alarms(collectd) == set()


@renaming
def test_alarms_that_outlast_a_reload_are_not_raised_twice(sim, suffix):
    devices = {name: sim(name) for name in FAULTS}
    with Collectd(OPTIONS) as collectd:
        raise_port_alarms(collectd, devices)
        unload(collectd, devices.values())
        devices = {name: sim(name + suffix, function=name, **fault)
                   for name, (fault, _) in FAULTS.items()}
        await_readings(collectd, [name + suffix for name in devices])
        assert standing_alarms(collectd) == PORT_ALARMS
        assert len([note for note in collectd.notifications if note.series in PORT_ALARMS]) == 3

        for name, (_, cure) in FAULTS.items():
            devices[name].set(**cure)
        await_readings(collectd, [name + suffix for name in devices])
        assert standing_alarms(collectd) == set()


def test_after_a_rename_the_okay_has_the_identifier_of_its_alarm(sim):
    devices = {name: sim(name) for name in [*FAULTS, "stuck"]}
    with Collectd(OPTIONS) as collectd:
        raise_port_alarms(collectd, devices)
        stuck = make_stuck(collectd, devices["stuck"])
        for name, device in devices.items():
            device.rename(f"{name}_anew")
        await_readings(collectd, [f"{name}_anew" for name in FAULTS])
        assert standing_alarms(collectd) == {*PORT_ALARMS, stuck}

        devices["stuck"].release()
        for name, (_, cure) in FAULTS.items():
            devices[name].set(**cure)
        await_readings(collectd, [device.name for device in devices.values()])
        assert standing_alarms(collectd) == set()


def test_a_stuck_device_that_is_removed_is_only_gone(sim):
    device = sim()
    with Collectd(BY_SYSFS) as collectd:
        collectd.fresh_cycle()
        make_stuck(collectd, device)
        unload(collectd, [device])
        collectd.wait_cycles(2)
        assert standing_alarms(collectd) == {collectd.wait_for_notification("gone").series}


def test_a_port_that_returns_under_a_name_that_is_not_selected_ends_its_alarm(sim):
    device = sim("chosen")
    with Collectd(f'{OPTIONS}\nPort "chosen"') as collectd:
        collectd.fresh_cycle()
        device.set(**DOWN)
        collectd.wait_for_notification("link is down")
        unload(collectd, [device])
        sim("other", function="chosen", **DOWN)
        collectd.wait_for_notification("no longer selected")
        assert standing_alarms(collectd) == set()


def test_a_software_device_is_recognised_when_it_gets_its_name_back(rxe):
    with Collectd() as collectd:
        collectd.fresh_cycle()
        run("ip", "link", "set", rxe.link, "carrier", "off")
        collectd.wait_for_notification("link is down")
        run("rdma", "link", "delete", "rxe0")
        run("ip", "link", "set", rxe.link, "carrier", "on")
        run("rdma", "link", "add", "temporary", "type", "rxe", "netdev", rxe.link)
        await_readings(collectd, ["temporary"])
        run("rdma", "dev", "set", "temporary", "name", "rxe0")
        await_readings(collectd, ["rxe0"])
        assert standing_alarms(collectd) == set()


def test_an_alarm_outlasts_the_name_that_a_device_has_before_udev_renames_it(sim):
    device = sim("chosen")
    with Collectd(f'{OPTIONS}\nPort "chosen"') as collectd:
        collectd.fresh_cycle()
        device.set(**DOWN)
        alarm = collectd.wait_for_notification("link is down")
        unload(collectd, [device])
        device = sim("early", function="chosen", **DOWN)
        collectd.wait_for_notification("is back")
        device.rename("chosen")
        await_readings(collectd, ["chosen"])
        assert standing_alarms(collectd) == {alarm.series}


def test_an_alarm_ends_after_a_rename_that_selects_more_ports(sim):
    device = sim("one", ports=2, width="1x")
    options = f'{BY_SYSFS}\nPort "one:1" "both"\nExpectRate "one" 100'
    with Collectd(options) as collectd:
        collectd.wait_for_notification("degraded")
        device.rename("both")
        await_readings(collectd, ["both"])
        # No port has the name that the rate is expected of.
        assert standing_alarms(collectd) == {"host-self/count-missing_ports"}
