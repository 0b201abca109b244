# SPDX-License-Identifier: MIT
"""The group optics through the real kernel's ethtool, beside `ethtool -m`."""
import json
import re

import pytest

from lab import Collectd, run
from lab.modules import Cmis, Qsfp, Sfp, optics_of
from lab.net_tools import ethtool_module
from lab.rdmastat import rdmastat
from lab.sim_interface import ModuleRead

PAGED, OLD = "get_module_eeprom_by_page", "get_module_eeprom"
ETHTOOL_NAMES = {
    "temperature": "Module temperature", "supply": "Module voltage",
    "bias": "Laser (tx )?bias current",
    "tx_power": "(Transmit avg optical|Laser output) power",
    "rx_power": r"(Rcvr|Receiver) signal (avg optical power|average optical power|OMA)"}
HEADER = ModuleRead(0x50, 0, 0, 0, 3)


def report(*flags):
    done = rdmastat("--collect", "optics", "--format", "json", "--timeout", 20, *flags)
    assert done.stderr == ""
    return json.loads(done.stdout)["samples"]


def shown_by_ethtool(shown, monitor, lane):
    channel = rf"\s*(\(Channel {lane}\))?" if lane else ""
    text, = (value for name, value in shown.items()
             if re.fullmatch(ETHTOOL_NAMES[monitor] + channel, name))
    return float(text.split()[0])


def assert_no_flag_was_read(interface, kind):
    assert not interface.module_bytes_read() & kind.FLAGS


def test_one_reading_of_each_kind(sim, net, tmp_path):
    calibrated = Sfp().calibrate((0, 0, 0, 0.5, 20), temperature=(0.5, 256), supply=(1, -75),
                                 bias=(1.5, 100), tx_power=(2, 7))
    # The module, how the interface differs, and the driver's reads.
    cases = {
        "qsfp": (Qsfp().set(rx_power={3: 0.05}), {}, 6),
        "cmis": (Cmis().set(temperature=-12), {}, 10),
        "sfp": (Sfp(), {}, 5),
        "calibrated": (calibrated, {"lacks": [PAGED]}, 5),
        "old": (Qsfp(), {"lacks": [PAGED]}, 6),
        "ice": (Qsfp(), {"lacks": [PAGED], "driver": "ice"}, 14),
        "doubled": (Cmis(bias_scale=2), {}, 10),
        "copper": (Qsfp(bytes_at=Qsfp.PASSIVE_COPPER), {}, 3),
        "flat": (Qsfp(), {"ignores_page": True}, 6),
        "empty": (None, {}, 1),
    }
    interfaces = {}
    for name, (module, traits, _) in cases.items():
        interfaces[name] = net.interface(name, **traits)
        if module:
            module.plug_into(interfaces[name])
        sim(name, interfaces={1: interfaces[name]})

    refused = rdmastat("--collect", "optics", "--timeout", 20, user=65534).stderr
    assert (refused.count("needs CAP_NET_ADMIN"), refused.count("\n")) == (1, 1)

    samples = report()
    found = {name: optics_of(samples, name) for name in cases}
    for name, (module, traits, reads) in cases.items():
        calls = interfaces[name].calls()
        assert (calls[PAGED], calls[OLD]) == ((0, reads) if "lacks" in traits else (reads, 0)), name
        assert_no_flag_was_read(interfaces[name], module or Qsfp)
    # The real driver reads whole blocks of eight, so it may not be asked for byte 0.
    assert HEADER not in interfaces["ice"].module_reads()

    for name in "qsfp", "cmis", "sfp", "calibrated", "old", "ice":
        identity, values, levels = found[name]
        shown = ethtool_module(interfaces[name])
        assert identity == tuple(shown[f"Vendor {field}"] for field in ("name", "PN", "SN"))
        assert values.keys() == levels.keys() == cases[name][0].values.keys()
        assert values == pytest.approx({key: shown_by_ethtool(shown, *key) for key in values},
                                       abs=2e-4), name
    assert {(name, *key): level for name in cases for key, level in found[name][2].items()
            if level} == {("qsfp", "rx_power", 3): -1, ("cmis", "temperature", None): -2}
    # ethtool divides by the multiplier.
    assert found["doubled"][1] == pytest.approx(cases["doubled"][0].values)
    assert found["copper"] == (Qsfp().identity, {}, {})
    assert found["flat"][1:] == (pytest.approx(Qsfp().values), {})
    assert found["empty"] == (None, {}, {})

    for interface in interfaces.values():
        interface.forget_module_reads()
    assert rdmastat("--timeout", 20, "snapshot", tmp_path / "tree").stderr == ""
    saved = report("--sysfs-root", tmp_path / "tree")
    assert {name: optics_of(saved, name) for name in cases} == found
    assert_no_flag_was_read(interfaces["cmis"], Cmis)


def test_a_cage_over_time(sim, net):
    eth = net.interface("eth0", carrier=False)
    sim("roce", interfaces={1: eth})
    series = "roce-port1/gauge-optics_"

    def told():
        return [(each.severity, each.message.partition("the module's ")[2])
                for each in collectd.notifications if "module" in each.message]

    def readings(count):
        collectd.wait_cycles(count, series + "temperature")

    with Collectd('Collect "+optics"\nCollectInterval "optics" 0.1', interval=0.1) as collectd:
        # Tries 1 to 5 come in turns 1, 2, 4, 8 and 16. A link that comes up ends the pause.
        collectd.wait_until(lambda: eth.module_reads()[HEADER] >= 5)
        collectd.wait_cycles(1)
        assert collectd.count("host-self/count-devices") >= 16
        assert eth.module_reads().keys() == {HEADER}
        Qsfp(serial="A").set(temperature=72).plug_into(eth)
        eth.set(carrier=True)
        collectd.wait_for(series + "out_of_range_temperature", 1)
        readings(3)
        once = {read for read, count in eth.module_reads().items() if count == 1}
        assert {(read.page, read.offset) for read in once} == {(0, 128), (3, 128)}
        assert len(eth.module_reads()) == len(once) + 4

        # The swap comes in the midst of a reading, and has other thresholds.
        hotter = Qsfp(serial="B").set(temperature=73).set_thresholds(temperature=(90, -5, 85, 0))
        hotter.plug_into(eth, after_reads=2)
        collectd.wait_for(series + "Acme_Optics_AO_100_B", 1)
        readings(2)
        assert collectd.history(series + "out_of_range_temperature") == [
            {72: 1, 73: 0}[value] for value in collectd.history(series + "temperature")]
        assert told() == [("warning", "temperature is 72 C, above its warning threshold of 70 C"),
                          ("okay", "temperature is back in range: 73 C")]
        assert_no_flag_was_read(eth, Qsfp)
        assert collectd.warnings() == []

        eth.set(module_read_limit=20)
        collectd.wait_for_log("cannot read the module of eth0: No data available")
        eth.set(module_read_limit=None)
        collectd.wait_for_log("reading the module of eth0 works again")
        assert set(collectd.history(series + "tx_power_lane4")) == {1.04}

        run("ip", "link", "set", "eth0", "down")
        hotter.set(rx_power=0).plug_into(eth)
        collectd.wait_for(series + "rx_power_lane1", 0)
        readings(2)
        assert len(told()) == 2
        eth.set(carrier=False)
        run("ip", "link", "set", "eth0", "up")
        collectd.wait_until(lambda: len(told()) == 6, "a warning for each lane")
        eth.unplug()
        collectd.wait_until(lambda: len(told()) == 10, "their okays")
        assert told()[-1] == (
            "okay", "received light on lane 4 is no longer judged: the cage is empty")
        assert collectd.log.count("cannot read the module") == 1
