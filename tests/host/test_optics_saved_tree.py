# SPDX-License-Identifier: MIT
"""The group optics: what each kind of module gives, and when it is out of range."""
import json

import pytest

from lab import Collectd
from lab.modules import LANE_MONITORS, SECOND, Cmis, Qsfp, Sfp, optics_of
from lab.rdmastat import rdmastat
from lab.tree import LinkedTree

ETHERNET = {"link_layer": "Ethernet", "rate": "100 Gb/sec (4X EDR)", "lid": None}
UP = {"operstate": "up", "flags": "0x1003"}
DOWN = {"operstate": "down", "flags": "0x1003"}
OFF = {"operstate": "down", "flags": "0x1002"}
WHOLE = {("temperature", None), ("supply", None)}
DARK = {"bias": 0, "tx_power": 0.0001, "rx_power": 0.0001}


class Host(LinkedTree):
    def run(self, *words, **popen):
        return rdmastat("--sysfs-root", self.root, "--collect", "optics", *words, **popen)

    def samples(self):
        done = self.run("--format", "json")
        assert done.stderr == ""
        return json.loads(done.stdout)["samples"]

    def read(self, module, link=UP):
        module.save(self, "eth0")
        self.set_interface("eth0", **link)
        return optics_of(self.samples(), "roce")


@pytest.fixture
def host(tmp_path):
    made = Host(tmp_path / "sys")
    made.add_device("roce", "f0", **ETHERNET)
    made.add_interface("eth0", "f0", speed=100000, **UP)
    return made


def lanes(*numbers, monitors=LANE_MONITORS):
    return {(monitor, lane) for monitor in monitors for lane in numbers}


def only(keys, module):
    return pytest.approx({key: module.values[key] for key in keys})


def faults(levels):
    return {key: level for key, level in levels.items() if level}


@pytest.mark.parametrize("module", [Qsfp(), Cmis(), Cmis(bias_scale=2), Cmis(bias_scale=4), Sfp()])
def test_a_healthy_module(host, module):
    identity, values, levels = host.read(module)
    assert identity == ("Acme Optics", "AO-100", "SN0001")
    assert values == pytest.approx(module.values)
    assert levels == dict.fromkeys(values, 0)


@pytest.mark.parametrize("kind", [Qsfp, Cmis, Sfp])
def test_each_monitor_has_its_own_thresholds(host, kind):
    last = kind.LANES
    module = kind().set(temperature=-10.5, supply=3.5, bias={last: 13.2}, tx_power={1: 0.1},
                        rx_power={last: 2.1})
    _, values, levels = host.read(module)
    assert values == pytest.approx(module.values)
    assert faults(levels) == {("temperature", None): -2, ("supply", None): 1, ("bias", last): 2,
                              ("tx_power", 1): -1}


def test_the_bias_multiplier_also_scales_the_thresholds(host):
    assert faults(host.read(Cmis(bias_scale=4).set(bias={2: 12, 3: 4}))[2]) == {
        ("bias", 2): 1, ("bias", 3): -1}


CASES = {
    "passive QSFP": (Qsfp(bytes_at=Qsfp.PASSIVE_COPPER), set()),
    "passive CMIS": (Cmis(bytes_at=Cmis.PASSIVE_COPPER), set()),
    "passive SFP": (Sfp(bytes_at=Sfp.PASSIVE_COPPER), set()),
    "active copper": (Qsfp(bytes_at={(0, 147): 0xd0}), WHOLE),
    "QSFP that is starting": (Qsfp(bytes_at={(0, 2): 0x01}), set()),
    "SFP that is starting": (Sfp(bytes_at={(SECOND, 110): 0x01}), set()),
    "SFP that needs a write": (Sfp(bytes_at={(0, 92): 0x6c}), set()),
    "SFP without a second address": (Sfp().without(SECOND), set()),
    "SFP that echoes its first": (Sfp(bytes_at={(SECOND, 0): Sfp().memory[0][:96]}), set()),
    "CMIS that echoes page 0": (Cmis(bytes_at={(1, 0): Cmis().memory[0]}), set()),
    "registers of ones": (Qsfp(bytes_at={(0, 22): b"\xff" * 36}), set()),
    "QSFP in low power": (Qsfp(bytes_at=Qsfp.LOW_POWER).set(rx_power=0), WHOLE),
    "QSFP in low power by its pin": (Qsfp().set(**DARK), WHOLE),
    "class 1 in low power": (Qsfp(bytes_at={**Qsfp.LOW_POWER, (0, 129): 0}),
                             WHOLE | lanes(1, 2, 3, 4)),
    "CMIS in low power": (Cmis(bytes_at=Cmis.LOW_POWER).set(**DARK), WHOLE),
    "QSFP with few monitors": (Qsfp(bytes_at={(0, 220): 0x18}).set(bias=0),
                               {("supply", None)} | lanes(1, 2, 3, 4, monitors=["rx_power"])),
    "old QSFP": (Qsfp(bytes_at={(0, 1): 5, (0, 220): 0}).set(rx_power=0),
                 WHOLE | lanes(1, 2, 3, 4, monitors=["bias"])),
    "one lane in a QSFP": (Qsfp().set(**{name: dict.fromkeys([2, 3, 4], 0) for name in DARK}),
                           WHOLE | lanes(1)),
    "CMIS with few monitors": (Cmis(bytes_at={(1, 159): b"\x01\x04", (0, 210): 0xfc}),
                               {("temperature", None)} | lanes(1, 2, monitors=["rx_power"])),
    "a reserved multiplier": (Cmis(bytes_at={(1, 160): 0x19}), WHOLE),
    "four media lanes": (Cmis(bytes_at={(0x11, 206): b"\x20" * 8}), WHOLE | lanes(1, 2, 3, 4)),
    "the second of two paths": (Cmis(bytes_at={(0x11, 206): bytes(4) + b"\x38" * 4}),
                                WHOLE | lanes(3, 4)),
    "an application in page 1": (
        Cmis(bytes_at={(0x11, 206): b"\x90\x00\x00\x00\x00\x00\x00\x00", (1, 184): 0x10,
                       (1, 223): bytes.fromhex("4b141101")}), WHOLE | lanes(5)),
    "unsupported lanes": (Cmis(bytes_at={(0, 210): 0xfc}), WHOLE | lanes(1, 2)),
}


@pytest.mark.parametrize("case", CASES)
def test_only_what_is_measured_is_given(host, case):
    module, expected = CASES[case]
    identity, values, levels = host.read(module, DOWN)
    assert identity == module.identity
    assert values == only(expected, module)
    assert levels == dict.fromkeys(expected, 0)


@pytest.mark.parametrize("module", [
    Qsfp().without(3), Qsfp(bytes_at={(0, 2): 0x04}), Qsfp(bytes_at={(3, 0): Qsfp().memory[0]}),
    Qsfp(bytes_at={(3, 128): bytes(72)}), Cmis(bytes_at={(2, 128): b"\xff" * 72})])
def test_nothing_is_judged_without_thresholds(host, module):
    assert host.read(module)[1:] == (pytest.approx(module.values), {})


def test_alarms_serve_without_warnings(host):
    module = Qsfp().set_thresholds(rx_power=(3, 0.1, 0, 0)).set(rx_power={2: 0.05})
    assert faults(host.read(module)[2]) == {("rx_power", 2): -2}


def test_external_calibration(host):
    lines = {"temperature": (0.5, -512), "supply": (1.0, 125), "bias": (1.5, -100),
             "tx_power": (2.0, 7)}
    module = Sfp().set(rx_power=0.1).calibrate((2**-32, 2**-22, 2**-10, 0.5, 3), **lines)
    _, values, levels = host.read(module)
    assert values == pytest.approx({
        ("temperature", None): 41.5 / 2 - 2, ("supply", None): 3.3, ("bias", 1): 9.3 - 0.2,
        ("tx_power", 1): 2.0207, ("rx_power", 1): (232.8306 + 238.4186 + 976.5625 + 503) / 1e4})
    assert levels == dict.fromkeys(values, 0)
    module.calibrate((0, 0, float("nan"), 1, 0), **{**lines, "bias": (0, 0)})
    assert host.read(module)[1].keys() == WHOLE | {("tx_power", 1)}


@pytest.mark.parametrize("module, link, unjudged", [
    (Qsfp(), DOWN, ()), (Qsfp(), OFF, (1, 2, 3, 4)),
    (Qsfp(bytes_at={(0, 86): 0x0c}), DOWN, (3, 4)),
    (Sfp(bytes_at={(SECOND, 110): 0x40}), DOWN, (1,)),
    (Cmis(bytes_at={(0x11, 128): b"\x44\x44\x77\x77", (0x11, 206): b"\x30" * 4 + b"\x38" * 4}),
     DOWN, (3, 4))])
def test_low_light_is_no_fault_where_it_is_switched_off(host, module, link, unjudged):
    _, values, levels = host.read(module.set(temperature=72, rx_power=0), link)
    received = {lane for monitor, lane in values if monitor == "rx_power"}
    assert received >= {1, *unjudged}
    assert faults(levels) == {("temperature", None): 1,
                              **{("rx_power", lane): -2 for lane in received - set(unjudged)}}
    assert values.keys() - levels.keys() == lanes(*unjudged, monitors=["rx_power"])


def test_a_link_that_is_up_has_no_dark_lane(host):
    module = Qsfp().set(rx_power={3: 0.0001, 4: 0})
    assert host.read(module)[1] == only(WHOLE | lanes(1, 2), module)
    module.set(rx_power=0)
    assert host.read(module)[1] == only(WHOLE | lanes(1, 2, 3, 4, monitors=["bias", "tx_power"]),
                                        module)


def test_each_member_of_a_bond_has_its_module(host):
    host.add_interface("eth1", "f1", speed=100000)
    host.add_bond(["eth0", "eth1"], 200000)
    Qsfp(serial="A").save(host, "eth0")
    Sfp(serial="B").save(host, "eth1")
    samples = host.samples()
    assert [optics_of(samples, "roce", name)[0][2] for name in ("eth0", "eth1")] == ["A", "B"]


def test_names_and_units_in_prometheus(host):
    Sfp(vendor='A"\n\xe9\\', serial="").save(host, "eth0")
    port = 'device="roce",port="1"'
    text = host.run("--format", "prometheus").stdout
    for line in [f'info{{{port},vendor="A\\"??\\\\",part="AO-100"}} 1',
                 f"temperature_celsius{{{port}}} 41.5", f"supply_volts{{{port}}} 3.2875",
                 f'bias_amperes{{{port},lane="1"}} 0.0062',
                 f'rx_power_watts{{{port},lane="1"}} 0.00081',
                 f'out_of_range{{{port},monitor="supply"}} 0',
                 f'out_of_range{{{port},monitor="bias",lane="1"}} 0']:
        assert f"\nrdma_optics_{line}\n" in text
    assert text.count("# TYPE rdma_optics_out_of_range gauge") == 1


@pytest.mark.parametrize("text, complaint", [
    (None, "the saved tree does not have it"), ("50 00 00 1g", "Bad message"),
    ("50 00 ff 0000", "Bad message"), ("0" * 9000, "File too large"),
    ("50 00 00 110800", "cannot read the module of eth0"),
    ("read error 1: Operation not permitted", "needs CAP_NET_ADMIN")])
def test_a_file_that_does_not_serve_is_named(host, text, complaint):
    host.set_interface("eth0", module_eeprom=text)
    done = host.run("--format", "json")
    assert done.stderr.count(complaint) == 1
    assert optics_of(json.loads(done.stdout)["samples"], "roce") == (None, {}, {})


def test_a_snapshot_of_a_tree_keeps_the_module_and_says_so(host, tmp_path):
    expected = host.read(Cmis(), OFF)
    assert "serial numbers" in host.run("snapshot", tmp_path / "copy").stdout
    assert optics_of(Host(tmp_path / "copy").samples(), "roce") == expected


def test_notifications_come_on_changes_each_with_its_okay(host):
    level = "roce-port1/gauge-optics_out_of_range_rx_power_lane"
    module = Qsfp().set(rx_power=0)
    host.read(module, DOWN)
    told = 0

    def news(link=None):
        nonlocal told
        if link:
            host.set_interface("eth0", **link)
        collectd.wait_cycles(3, "roce-port1/gauge-state")
        fresh = collectd.notifications[told:]
        told += len(fresh)
        return [(each.severity, each.message.partition("the module's ")[2]) for each in fresh]

    with Collectd(f'{host.option}\nCollect "+optics"\nCollectInterval "optics" 0.05',
                  interval=0.05) as collectd:
        collectd.wait_for(level + "1", -2)
        assert news() == []
        # Lanes 3 and 4 are those of the cage's other port, which has no far end.
        module.set(rx_power={1: 0.8, 2: 0.05})
        module.save(host, "eth0")
        assert news() == [("warning", "received light on lane 2 is 0.05 mW, "
                                      "below its warning threshold of 0.09 mW")]
        module.set(rx_power={2: 0.02}).save(host, "eth0")
        collectd.wait_for(level + "2", -2)
        module.set(rx_power={2: 0.5}).save(host, "eth0")
        assert news() == [("okay", "received light on lane 2 is back in range: 0.5 mW")]
        assert news(UP) == []
        assert news(DOWN) == []
        module.set(rx_power=0).save(host, "eth0")
        assert news() == [("warning", f"received light on lane {lane} is 0 mW, "
                           "below its alarm threshold of 0.04 mW") for lane in (1, 2)]
        assert news(OFF) == [("okay", f"received light on lane {lane} is no longer judged: "
                              "it is switched off or not in use") for lane in (1, 2)]
        Cmis(serial="B").set(temperature=80).save(host, "eth0")
        assert news() == [("warning", "temperature is 80 C, above its alarm threshold of 75 C")]
        collectd.wait_for("roce-port1/gauge-optics_Acme_Optics_AO_100_B", 1)
        host.set_interface("eth0", module_eeprom="")
        assert news() == [("okay", "temperature is no longer judged: the cage is empty")]
        assert collectd.warnings() == []


def test_a_port_without_an_interface_does_not_hide_the_missing_capability(host):
    for number in 1, 2:
        host.add_device(f"lent{number}", f"f{number}", **ETHERNET)
    host.set_interface("eth0", module_eeprom="read error 1: Operation not permitted")
    said = host.run("--collect", "port,optics").stderr
    assert (said.count("needs CAP_NET_ADMIN"), said.count("network namespace")) == (1, 1)


def test_a_missing_capability_is_said_once_and_not_tried_again(host):
    host.add_device("other", "f1", **ETHERNET)
    host.add_interface("eth1", "f1", speed=100000)
    for name in "eth0", "eth1":
        host.set_interface(name, module_eeprom="read error 1: Operation not permitted")
    with Collectd(f'{host.option}\nCollect "+optics"\nCollectInterval "optics" 0.05',
                  interval=0.05) as collectd:
        collectd.wait_cycles(2, "roce-port1/gauge-state")
        Qsfp().save(host, "eth0")
        collectd.wait_cycles(3, "roce-port1/gauge-state")
        assert collectd.log.count("needs CAP_NET_ADMIN") == 1
        assert not [name for name in collectd.series() if "optics" in name]
        assert collectd.latest("host-self/derive-read_errors") == 0
