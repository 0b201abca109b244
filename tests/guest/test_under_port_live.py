# SPDX-License-Identifier: MIT
"""Faults under a port, from the kernel's ethtool, devlink, PCI core and hwmon to both verdicts."""
import contextlib

from lab import Collectd, run
from lab.doctor import CRITICAL, OK, State, Verdict, critical, warning
from lab.ethtool_names import mlx5
from lab.modules import Qsfp
from lab.rdmastat import RDMASTAT

PORT = "mlx:1"
OPTIONS = 'Collect "port" "ethernet" "optics" "pcie"\n' + "".join(
    f'CollectInterval "{group}" 0.2\n' for group in ("ethernet", "optics", "pcie"))
ALARMS = {
    "mlx-port1/derive-eth_pause_microseconds_rx_prio3": "warning",
    "mlx-port1/errors-eth_pause_storms": "warning",
    "mlx-port1/packets-eth_discards_rx_prio3": "warning",
    "mlx-port1/total_bytes-eth_priority_bytes_tx_prio0": "warning",
    "mlx-port1/errors-eth_fec_uncorrectable": "warning",
    "mlx-port1/gauge-optics_out_of_range_rx_power_lane3": "warning",
    "mlx-port1/gauge-eth_health_in_error_fw_fatal": "failure",
    "mlx/gauge-pcie_degraded": "warning",
    "mlx/errors-pcie_nonfatal_errors": "warning",
    "mlx/gauge-temperature_asic": "failure",
}


@contextlib.contextmanager
def as_bare_metal(folder):
    """The guest's processor has the hypervisor's flag, which makes notes of the bus's faults."""
    path = "/sys/devices/system/cpu/modalias"
    (folder / "modalias").write_text("cpu:type:x86,ven0000fam0006mod008F:feature:,0000\n")
    run("mount", "--bind", folder / "modalias", path)
    try:
        yield
    finally:
        run("umount", "--lazy", path)


def test_each_fault_fails_doctor_and_is_notified_once_with_its_okay(sim, net, pci, tmp_path):
    card = pci(devlink=True, sensors=[{"label": "asic", "input": 55000, "crit": 105000}])
    eth = net.interface("eth0", function=card, driver="mlx5_core", pfc=8,
                        stats=dict.fromkeys(mlx5(pfc=8), 1))
    eth.set_standard(uncorrectable_blocks=500)
    Qsfp().plug_into(eth)
    run("ip", "address", "add", "192.0.2.1/24", "dev", eth)
    device = sim("mlx", interfaces={1: eth}, counters=["out_of_buffer"])
    state = State(tmp_path / "doctor.state")

    def doctor(seconds):
        return Verdict("--timeout=30", "--collect=+optics", state.flag, seconds)

    def send(bytes_per_second):
        eth.stat_rates(tx_prio0_bytes=bytes_per_second)
        device.pma_rates(port_xmit_data=bytes_per_second // 4)

    def wait_for_alarms(collectd, are_okays):
        collectd.wait_until(lambda: ALARMS.keys() <= {
            note.series for note in collectd.notifications
            if (note.severity == "okay") == are_okays}, "a notification of each")

    with as_bare_metal(tmp_path), Collectd(OPTIONS) as collectd:
        for series in ALARMS:
            collectd.wait_for(series)
        assert (verdict := doctor(0)).status == OK, verdict
        assert collectd.notifications == []

        eth.stat_rates(rx_prio3_pause_duration=10**6)
        send(10**10)
        eth.add_stats(tx_pause_storm_error_events=1, rx_prio3_discards=100)
        eth.add_standard(uncorrectable_blocks=100)
        Qsfp().set(rx_power={3: 0.05}).plug_into(eth)
        card.train(8, 8)
        card.raise_error("CmpltTO")
        card.report("fw_fatal")
        card.set_sensor(1, input=106000)
        wait_for_alarms(collectd, are_okays=False)
        verdict = doctor(1)
        assert (verdict.status, verdict.faults) == (CRITICAL, [
            critical("adapter_hot", "mlx"), warning("counter_rose", PORT),
            critical("firmware_error", PORT), warning("line_errors", PORT),
            warning("lossless_discards", PORT), warning("lossy_traffic", PORT, "traffic"),
            warning("low_light", PORT), warning("pause_storm", PORT),
            warning("paused", PORT, "traffic"), warning("pcie_degraded", "mlx"),
            warning("pcie_errors", "mlx")]), verdict
        assert verdict.only("low_light")["cables"] == [
            {"vendor": "Acme Optics", "part": "AO-100", "serial": "SN0001"}]

        eth.stat_rates(rx_prio3_pause_duration=0)
        send(0)
        Qsfp().plug_into(eth)
        card.train(32, 16)
        card.heal("fw_fatal")
        card.set_sensor(1, input=55000)
        wait_for_alarms(collectd, are_okays=True)
    told = {}
    for note in collectd.notifications:
        told.setdefault(note.series, []).append(note.severity)
    assert told == {series: [severity, "okay"] for series, severity in ALARMS.items()}

    # Without privileges, and in what is now a virtual machine again.
    card.train(8, 4)
    with open(RDMASTAT) as program:
        verdict = Verdict("--timeout=30", "--judge=hardware", 0, user=65534,
                          pass_fds=[program.fileno()],
                          executable=f"/proc/self/fd/{program.fileno()}")
    assert verdict.status == OK and "pcie_degraded" in verdict.ids, verdict
