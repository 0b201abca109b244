# SPDX-License-Identifier: MIT
"""The group pcie, on saved trees."""
import json
import os
import shutil
import subprocess

import pytest

from lab import Collectd
from lab.node_tree import files_of, links_to_text, pad_with_nuls
from lab.pcie_tree import GEN3, GEN4, GEN5, INTEL, MELLANOX, PciTree
from lab.rdmastat import rdmastat

NDR = "400 Gb/sec (4X NDR)"
DEGRADED = "mlx5_0/gauge-pcie_degraded"


@pytest.fixture
def bus(tmp_path):
    return PciTree(tmp_path / "host/sys")


def read_all(root, *flags):
    """Each device's samples by name: a text as its labels, and temperatures by sensor."""
    done = rdmastat("--format=json", "--sysfs-root", root, *flags)
    assert done.stderr == "" or "planes" in done.stderr
    devices = {}
    for sample in json.loads(done.stdout)["samples"]:
        if sample["scope"] != "pcie":
            continue
        name, value = sample["name"].removeprefix("pcie_"), sample["value"]
        if "sensor" in sample:
            name += ":" + sample["sensor"]
        elif name.endswith("_info"):
            value = [sample[key] for key in ("address", "bridge", "actual", "possible")
                     if key in sample]
        assert name not in devices.setdefault(sample["device"], {})
        devices[sample["device"]][name] = value
    return devices


def read(bus, *flags):
    return read_all(bus.root, *flags)["mlx5_0"]


def pick(values, *names):
    return [values.get(name) for name in names]


def heat(values):
    return {name: value for name, value in values.items() if "temperature" in name}


def having(devices, name):
    return {device: values[name] for device, values in devices.items() if name in values}


def running(bus, options=""):
    return Collectd(f'{bus.option}\nCollectInterval "pcie" 0.02\n{options}', interval=0.02)


def alarms(collectd):
    return [(n.severity, n.message) for n in collectd.notifications if n.series == DEGRADED]


def test_all_that_an_adapter_gives(bus):
    card = bus.root_port().adapter("mlx5_0", actual=(8, 8), rate=NDR)
    card.set_errors(correctable=1, nonfatal=2, fatal=3)
    card.bridge.set_errors(correctable=4, nonfatal=5, fatal=6)
    card.add_sensor("asic", 61.125, critical=105)
    assert read(bus) == {
        "speed": 8, "lanes": 8, "max_speed": 32, "max_lanes": 16,
        "slowest_speed": 8, "slowest_lanes": 8, "slowest_link_info": ["0000:00:01.0"],
        "bandwidth": 63015384615, "limiting": 1, "degraded": 1,
        "degraded_link_info": ["0000:01:00.0", "0000:00:01.0", "8 GT/s x8", "32 GT/s x16"],
        "correctable_errors": 1, "nonfatal_errors": 2, "fatal_errors": 3,
        "bridge_correctable_errors": 4, "bridge_nonfatal_errors": 5, "bridge_fatal_errors": 6,
        "temperature:asic": 61.125, "critical_temperature:asic": 105}
    lines = rdmastat("--format=prometheus", "--sysfs-root", bus.root).stdout.splitlines()
    assert {'rdma_pcie_speed_gigatransfers_per_second{device="mlx5_0"} 8',
            'rdma_pcie_lanes{device="mlx5_0"} 8',
            'rdma_pcie_bridge_fatal_errors_total{device="mlx5_0"} 6',
            'rdma_pcie_temperature_celsius{device="mlx5_0",sensor="asic"} 61.125'} <= set(lines)
    with Collectd(bus.option) as collectd:
        collectd.wait_for("mlx5_0/gauge-critical_temperature_asic", 105)
        assert collectd.samples("mlx5_0/errors-pcie_fatal_errors")[0][1:] == pytest.approx((60, 3))


@pytest.mark.parametrize("slot, card, actual, degraded, possible", [
    (GEN5, GEN5, GEN5, 0, None),
    (GEN5, (8, 8), (8, 8), 0, None),
    ((8, 8), GEN5, (8, 8), 0, None),
    ((32, 8), GEN3, (8, 8), 0, None),
    (GEN4, GEN5, (16, 8), 1, "16 GT/s x16"),
    (GEN5, (16, 8), (2.5, 8), 1, "16 GT/s x8"),
    (GEN5, GEN5, (None, 16), None, None),
    (GEN5, GEN5, (None, 63), None, None),
    (GEN5, GEN5, (None, 4), 1, "32 GT/s x16"),
    ((None, None), GEN5, GEN5, 0, None),
    ((None, None), GEN5, GEN3, None, None),
    ((None, 16), GEN5, (8, 8), 1, "x16"),
])
def test_a_link_is_degraded_only_below_both_of_its_ends(bus, slot, card, actual, degraded,
                                                        possible):
    bus.root_port(slot).adapter("mlx5_0", card, actual)
    values = read(bus)
    assert pick(values, "speed", "lanes", "degraded") == [
        actual[0], None if actual[1] == 63 else actual[1], degraded]
    assert values.get("degraded_link_info", [None])[-1] == possible
    assert ("bandwidth" in values) == ("limiting" in values) == bool(actual[0])


@pytest.mark.parametrize("text, speed", [
    ("2.5 GT/s", 2.5), ("8 GT/s", 8), ("128.0 GT/s PCIe", 128), ("Unknown speed", None),
    ("66 MHz PCI", None), ("-8 GT/s", None), ("4294967304 GT/s", None), ("", None)])
def test_spellings_of_a_speed(bus, text, speed):
    bus.root_port().adapter("mlx5_0").write(current_link_speed=text)
    assert read(bus).get("speed") == speed


@pytest.mark.parametrize("mode, port, gigabits, limiting", [
    ((2.5, 16), {"rate": "56 Gb/sec (4X FDR)"}, 32, 1),
    ((5, 8), {"rate": "40 Gb/sec (4X QDR)"}, 32, 0),
    ((5, 16), {"rate": "40 Gb/sec (4X QDR)", "ports": 3}, 64, 1),
    ((8, 8), {"rate": "56 Gb/sec (4X FDR)"}, 63.015, 0),
    (GEN3, {}, 126.031, 0),
    (GEN3, {"ports": 2}, 126.031, 1),
    (GEN4, {"rate": NDR}, 252.062, 1),
    (GEN5, {"rate": NDR}, 504.123, 0),
    ((64, 16), {"rate": "800 Gb/sec (4X XDR)"}, 1024, 0),
    (GEN3, {"rate": NDR, "state": "1: DOWN"}, 126.031, None),
])
def test_a_slot_limits_the_ports_after_both_encodings(bus, mode, port, gigabits, limiting):
    bus.root_port(mode).adapter("mlx5_0", (64, 16), **port)
    values = read(bus)
    assert round(values["bandwidth"] / 1e9, 3) == gigabits
    assert pick(values, "limiting", "degraded") == [limiting, 0]


def test_switches_above(bus):
    upper = bus.root_port().switch()
    lower = upper.port(GEN4).switch()
    card = lower.port().adapter("mlx5_0", rate=NDR)
    names = ("speed", "slowest_speed", "slowest_lanes", "slowest_link_info", "limiting", "degraded")
    assert pick(read(bus), *names) == [32, 16, 16, [lower.bridge.address], 1, 0]
    card.train((32, 8))
    upper.train((32, 4))
    values = read(bus)
    assert pick(values, *names) == [32, 32, 4, [upper.bridge.address], 1, 1]
    assert values["degraded_link_info"][:3] == [upper.address, upper.bridge.address, "32 GT/s x4"]
    # What is known to be too slow stays so, but no link can be called the slowest.
    card.train(GEN5)
    upper.train((None, None))
    assert pick(read(bus), *names) == [32, None, None, None, 1, None]


def test_the_link_inside_an_adapter_is_not_its_link(bus):
    switch = bus.root_port().switch(vendor=MELLANOX)
    switch.port().adapter("other", vendor=INTEL).bridge.set_errors(correctable=9)
    for name in ("mlx5_1", "mlx5_0"):
        switch.port().adapter(name, actual=(2.5, 1))
    switch.set_errors(correctable=3)
    switch.bridge.set_errors(correctable=5)
    assert pick(read(bus), "speed", "lanes", "slowest_lanes", "limiting", "degraded") == [
        32, 16, 16, 0, 0]
    switch.train((32, 8))
    devices = read_all(bus.root)
    assert pick(devices["mlx5_0"], "lanes", "degraded") == [8, 1]
    assert having(devices, "switch_correctable_errors") == {"mlx5_1": 3}
    assert having(devices, "bridge_correctable_errors") == {"other": 9, "mlx5_1": 5}


@pytest.fixture
def crowded(bus):
    """One link with all that can share it."""
    slot = bus.root_port()
    slot.set_errors(correctable=100)
    slot.function()
    first, second = slot.adapter("mlx5_1"), slot.adapter("mlx5_0")
    first.set_errors(correctable=1)
    second.set_errors(correctable=10)
    second.add_device("mlx5_10")
    second.add_device("a_plane")
    for number, name in enumerate(("mlx5_0", "mlx5_10")):
        second.write(**{f"infiniband_verbs/uverbs{number}/ibdev": name})
    first.add_device("a_subfunction", below="mlx5_core.sf.2")
    first.virtual_function("a_virtual").set_errors(correctable=1000)
    return bus


@pytest.mark.parametrize("flags, functions, bridge", [
    (["--virtual-functions=all"], {"mlx5_1": 1, "mlx5_0": 10}, "mlx5_1"),
    (["--port=/^mlx5_1?0:/"], {"mlx5_0": 10}, "mlx5_0"),
    (["--port=mlx5_10"], {"mlx5_10": 10}, "mlx5_10"),
    (["--device-name=pci", "--port=0000:01:00.1", "--port=mlx5_0"],
     {"0000:01:00.1": 1, "mlx5_0": 10}, "0000:01:00.1"),
])
def test_no_error_counts_twice_and_none_is_lost(crowded, flags, functions, bridge):
    devices = read_all(crowded.root, *flags)
    assert having(devices, "correctable_errors") == functions
    assert having(devices, "bridge_correctable_errors") == {bridge: 100}
    assert having(devices, "lanes") == dict.fromkeys(devices, 16)
    assert not any(name.startswith("a_") for name in devices)


def test_nothing_is_read_of_a_virtual_function(bus, tmp_path):
    slot = bus.root_port()
    cards = slot.adapter("mlx5_0"), slot.adapter("mlx5_1")
    function = cards[0].virtual_function("mlx5_2")
    function.add_sensor("asic", 61)
    # A snapshot has just what was looked for.
    rdmastat("snapshot", "--sysfs-root", bus.root, tmp_path / "saved")
    first, _, virtual = (
        {path.name for path in (tmp_path / "saved" / each.folder.relative_to(bus.root)).iterdir()}
        for each in (*cards, function))
    assert {"aer_dev_fatal", "current_link_speed", "power"} <= first
    assert virtual == {"infiniband", "physfn", "driver"}


def add_bond(bus):
    slot = bus.root_port(GEN3)
    first, second = slot.adapter("mlx5_bond_0", link_layer="Ethernet"), slot.function()
    (second.folder / "driver").symlink_to((first.folder / "driver").readlink())
    bus.bond("bond0", first, second)
    for number, function in enumerate((first, second)):
        function.set_errors(correctable=1 + 10 * number)
        function.add_sensor("asic", 60, chip=number)
        function.add_sensor(f"Module{number}", 40 + number, chip=number)
    return second


def test_a_bond_has_its_second_function(bus):
    second = add_bond(bus)
    values = read_all(bus.root)["mlx5_bond_0"]
    assert pick(values, "correctable_errors", "limiting") == [12, 1]
    assert heat(values) == {"temperature:asic": 60, "temperature:Module0": 40,
                            "temperature:Module1": 41}
    second.add_device("mlx5_1", link_layer="Ethernet")
    assert having(read_all(bus.root), "correctable_errors") == {"mlx5_bond_0": 1, "mlx5_1": 11}


def test_totals_survive_a_restart_a_bad_file_and_a_change_of_hands(bus):
    slot = bus.root_port()
    first, second = slot.adapter("mlx5_0"), slot.adapter("mlx5_1")
    own, bridge = "mlx5_0/errors-pcie_fatal_errors", "mlx5_1/errors-pcie_bridge_fatal_errors"
    first.set_errors(fatal=50)
    slot.set_errors(fatal=7)
    with running(bus) as collectd:
        collectd.wait_for(own, 50)
        first.set_errors(fatal=2)
        collectd.wait_for(own, 52)
        first.write(aer_dev_fatal="DLP 99")
        collectd.wait_for_log("mlx5_0: cannot read pcie_fatal_errors")
        first.set_errors(fatal=3)
        collectd.wait_for(own, 53)
        assert set(collectd.history(own)) == {50, 52, 53} and not collectd.count(bridge)

        first.remove_device("mlx5_0")
        collectd.wait_for(bridge, 7)
        first.add_device("mlx5_0")
        collectd.wait_cycles(2, "mlx5_1/gauge-pcie_lanes")
        slot.set_errors(fatal=20)
        collectd.wait_for("mlx5_0/errors-pcie_bridge_fatal_errors", 20)
        first.remove_device("mlx5_0")
        collectd.wait_cycles(2, bridge)
        second.bridge.set_errors(fatal=21)
        collectd.wait_for(bridge, 8)
        assert set(collectd.history(bridge)) == {7, 8}


def test_sensors(bus):
    card = bus.root_port().adapter("mlx5_0")
    card.add_sensor("asic", 61, critical=105)
    card.add_sensor("Module0", 0, critical=0)
    card.add_sensor(None, -5.5)
    card.add_sensor("wrapped", 8187)
    card.add_sensor("refused", 1, critical=90).write_text("read error 95\n")
    card.add_sensor('a "b"', 30)
    card.add_sensor("a__b_", 31, chip=10)
    card.add_sensor("asic", 62, chip=9)
    assert heat(read(bus)) == {
        "temperature:asic": 61, "critical_temperature:asic": 105, "temperature:temp3": -5.5,
        'temperature:a "b"': 30, "temperature:asic_7": 62, "temperature:a__b__8": 31}
    assert heat(read(bus, "--counter=temperature_asic")) == {"temperature:asic": 61}
    for number in range(30):
        card.add_sensor(f"s{number}", 20, chip=1)
    assert [name for name in read(bus) if ":s" in name] == [f"temperature:s{n}" for n in range(10)]


def test_only_a_sensor_that_has_worked_can_fail(bus):
    card = bus.root_port().adapter("mlx5_0")
    never, sensor = card.add_sensor("never", 1), card.add_sensor("asic", 61)
    never.write_text("read error 95\n")
    with running(bus) as collectd:
        collectd.wait_for("mlx5_0/gauge-temperature_asic", 61)
        bus.write(sensor.parent, **{sensor.name: "read error 5"})
        collectd.wait_for("host-self/derive-read_errors", lambda errors: errors >= 3)
        bus.write(sensor.parent, **{sensor.name: 62000, never.name: 20000})
        collectd.wait_for("mlx5_0/gauge-temperature_never", 20)
        collectd.wait_for_log("reading the sensor asic works again")
        assert collectd.warnings() == ["mlx5_0: cannot read the sensor asic: Input/output error"]
        assert "never" not in collectd.log


def test_a_sensor_that_hangs_holds_up_no_counter(bus):
    sensor = bus.root_port().adapter("mlx5_0").add_sensor("asic", 61)
    with running(bus) as collectd:
        collectd.wait_for("mlx5_0/gauge-temperature_asic", 61)
        # Opening a pipe waits for its other end.
        pipe = bus.root / "pipe"
        os.mkfifo(pipe)
        os.link(pipe, bus.root / "staged")
        (bus.root / "staged").rename(sensor)
        collectd.wait_for_log("mlx5_0: cannot read the sensors: .* does not answer in time")
        for series in ("mlx5_0-port1/total_bytes-rx", "mlx5_0/errors-pcie_fatal_errors"):
            collectd.wait_cycles(3, series)
        assert collectd.latest("host-self/count-stuck_devices") == 0
        bus.write(sensor.parent, **{sensor.name: 62000})
        os.close(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
        collectd.wait_for("mlx5_0/gauge-temperature_asic", 62)
        collectd.wait_for_log("reading the sensors works again")


def test_a_suspended_function_is_not_woken(bus, tmp_path):
    card = bus.root_port().adapter("mlx5_0")
    card.add_sensor("asic", 61)
    card.suspend()
    assert {name.split("_")[-1] for name in read(bus)} == {"errors"}
    # A snapshot has the content of just what was read.
    rdmastat("snapshot", "--sysfs-root", bus.root, tmp_path / "saved")
    assert not [path for path in files_of(tmp_path / "saved") if path.stat().st_size
                and ("_link_" in path.name or path.name.startswith("temp"))]


def test_notifications_follow_changes(bus):
    card = bus.root_port().adapter("mlx5_0", actual=(32, 4))
    warning = ("warning", "mlx5_0: PCIe link from 0000:01:00.0 up to 0000:00:01.0 is degraded: "
               "32 GT/s x8 instead of 32 GT/s x16")
    okay = ("okay", "mlx5_0: PCIe link is no longer degraded")
    with running(bus) as collectd:
        collectd.wait_for(DEGRADED, 1)
        for lanes in (16, 8, 4, None, 4, 16, 8):
            card.train((32, lanes))
            collectd.wait_cycles(2, "mlx5_0/gauge-pcie_speed")
        assert alarms(collectd) == [warning, okay, warning]
        for lanes in (16, 8):
            card.remove_device("mlx5_0")
            collectd.wait_for("host-self/count-devices", 0)
            card.train((32, lanes))
            card.add_device("mlx5_0")
            collectd.wait_cycles(2, DEGRADED)
        assert alarms(collectd) == [warning, okay, warning, okay, warning]


def test_a_virtual_machine_says_so_and_raises_nothing(bus):
    card = bus.root_port().adapter("mlx5_0")
    bus.set_virtual(True)
    with running(bus) as collectd:
        collectd.wait_for("mlx5_0/gauge-pcie_virtual_machine", 1)
        card.set_errors(fatal=1)
        card.train(GEN3)
        collectd.wait_for(DEGRADED, 1)
        collectd.wait_cycles(2, DEGRADED)
        assert not collectd.notifications


@pytest.mark.parametrize("vendor, product, is_virtual", [
    ("QEMU", "KVM Virtual Machine", 1), ("Amazon EC2", "hpc7g.16xlarge", 1),
    ("Amazon EC2", "c7g.metal", None), ("Microsoft Corporation", "Virtual Machine", 1),
    ("Microsoft Corporation", "C2080", None), (None, None, None)])
def test_a_virtual_machine_on_arm_is_known_by_its_name(bus, vendor, product, is_virtual):
    bus.root_port().adapter("mlx5_0")
    bus.write(bus.root / "devices/system/cpu", modalias="cpu:type:aarch64:feature:,0000,009F")
    bus.write(bus.root / "class/dmi/id", sys_vendor=vendor, product_name=product)
    assert read(bus).get("virtual_machine") == is_virtual


def test_copies_and_snapshots_give_the_same(crowded, tmp_path):
    add_bond(crowded)
    switch = crowded.root_port().switch(actual=GEN3).port().switch(vendor=MELLANOX)
    for name in ("mlx5_3", "mlx5_2"):
        switch.port().adapter(name).add_sensor("asic", 50, critical=105)
    crowded.set_virtual(True)
    whole = read_all(crowded.root)
    assert len(whole) == 6

    for number, flags in enumerate([[], ["--port=mlx5_0", "--port=mlx5_2"]]):
        saved = tmp_path / f"saved{number}"
        assert "could not" not in rdmastat("snapshot", "--sysfs-root", crowded.root, *flags,
                                           saved).stdout
        assert read_all(saved) == read_all(crowded.root, *flags)
        assert not any(b"secret" in path.read_bytes() for path in files_of(saved))
    assert read_all(tmp_path / "saved0", "--port=mlx5_0") == read_all(crowded.root, "--port=mlx5_0")

    links_to_text(crowded.root)
    for path in files_of(crowded.root):
        path.write_bytes(path.read_bytes().rstrip(b"\n").replace(b"\n", b"\r\n") + b"\r\n")
    pad_with_nuls(crowded.root)
    assert read_all(crowded.root) == whole


def test_a_copy_without_bridges_judges_nothing_that_it_cannot_see(bus, tmp_path):
    bus.root_port((8, 8)).adapter("mlx5_0").add_sensor("asic", 61)
    bus.root_port().adapter("mlx5_1")
    subprocess.run(["cp", "-rL", bus.root / "class", tmp_path / "copy"], stderr=subprocess.DEVNULL)
    shutil.rmtree(bus.root)
    devices = read_all(tmp_path / "copy")
    assert devices["mlx5_0"] == {
        "speed": 8, "lanes": 8, "max_speed": 32, "max_lanes": 16, "limiting": 1,
        "correctable_errors": 0, "nonfatal_errors": 0, "fatal_errors": 0, "temperature:asic": 61}
    assert pick(devices["mlx5_1"], "lanes", "limiting", "degraded") == [16, None, None]
