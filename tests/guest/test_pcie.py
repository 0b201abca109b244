# SPDX-License-Identifier: MIT
"""The group pcie on the kernel's own PCI core, AER driver and hwmon, beside lspci."""
import json

from lab import Collectd, wait_until
from lab.net_tools import lspci_links
from lab.rdmastat import rdmastat

EVERY_CYCLE = 'Collect "port" "pcie"\nCollectInterval "pcie" 0.2'
SENSOR = {"label": "asic", "input": 55000, "crit": 105000, "highest": 60000, "reset_history": 0}


def report(*flags):
    done = rdmastat("--timeout=30", "--collect=port,pcie", "--format=json", *flags)
    assert done.stderr == ""
    return {(each["device"], each["name"]): each for each in json.loads(done.stdout)["samples"]
            if each["name"].startswith("pcie_") or "temperature" in each["name"]}


def values_of(samples):
    return {key: each["value"] for key, each in samples.items()}


def test_links_are_what_lspci_shows_and_errors_what_the_kernel_counted(sim, pci, tmp_path):
    cards = {"whole": pci(sensors=[SENSOR]), "old_slot": pci(root=(8, 4)), "half": pci(),
             "behind": pci(root=(16, 16), upstream=(32, 16), without_aer=["adapter"])}
    cards["half"].train(32, 8)
    cards["behind"].train(8, 4, link="upstream")
    cards["half"].raise_error("BadTLP", times=3)
    cards["half"].raise_error("CmpltTO")
    cards["half"].raise_error("RxErr", at="root", times=2)
    for name, card in cards.items():
        sim(name, function=card, driver="mlx5_core")

    samples = report()
    values = values_of(samples)
    for name, card in cards.items():
        links = lspci_links(card)
        own = links[card.address]
        slowest = min(links.values(), key=lambda link: link["speed"] * link["width"])
        assert [values[name, f"pcie_{series}"] for series in (
            "speed", "lanes", "max_speed", "max_lanes", "slowest_speed", "slowest_lanes")] == [
            own["speed"], own["width"], own["max_speed"], own["max_width"], slowest["speed"],
            slowest["width"]], name
    # lspci also calls a card in an old slot downgraded, although nothing can be repaired there.
    assert lspci_links(cards["old_slot"])[cards["old_slot"].address]["downgraded"]
    assert [(values[name, "pcie_degraded"], values[name, "pcie_limiting"]) for name in cards] == [
        (0, 0), (0, 1), (1, 0), (1, 1)]
    link = samples["behind", "pcie_degraded_link_info"]
    assert [link[key] for key in ("address", "bridge", "actual", "possible")] == [
        cards["behind"].addresses["upstream"], cards["behind"].addresses["root"], "8 GT/s x4",
        "16 GT/s x16"]
    assert [values["half", f"pcie_{kind}_errors"] for kind in (
        "correctable", "nonfatal", "fatal", "bridge_correctable")] == [3, 1, 0, 2]
    assert ("behind", "pcie_correctable_errors") not in values
    assert (values["whole", "temperature"], values["whole", "critical_temperature"]) == (55, 105)
    assert cards["whole"].sensor_calls() == {"reads": 2, "writes": 0}

    rdmastat("--timeout=30", "snapshot", tmp_path / "copy")
    assert values_of(report("--sysfs-root", tmp_path / "copy")) == values


def test_a_sensor_that_hangs_delays_no_port_and_no_other_series(sim, pci):
    card = pci(sensors=[SENSOR])
    sim("mlx", function=card, driver="mlx5_core")
    with Collectd(EVERY_CYCLE) as collectd:
        collectd.wait_for("mlx/gauge-temperature_asic", 55)
        try:
            card.set(hang_sensors=True)
            wait_until(card.waiting, "the sensor to hang")
            collectd.wait_for_log("cannot read the sensors: .* does not answer in time")
            card.train(16, 8)
            card.raise_error("BadDLLP", times=2)
            collectd.wait_for("mlx/gauge-pcie_degraded", 1)
            collectd.wait_for("mlx/errors-pcie_correctable_errors", 2)
            cycle = collectd.fresh_cycle()
            assert "mlx-port1/errors-symbol_error" in cycle
            assert "mlx/gauge-temperature_asic" not in cycle
            assert card.waiting() == 1
        finally:
            card.release()
        card.set_sensor(1, input=71500)
        collectd.wait_for("mlx/gauge-temperature_asic", 71.5)
    assert set(collectd.history("host-self/count-stuck_devices")) == {0}
