# SPDX-License-Identifier: MIT
"""`Naming "infiniband"`, side by side with collectd's own plugin."""
import pytest

from lab import Collectd
from lab.expected import NARROW_COUNTS, WIDE_COUNTS

STOCK = "infiniband"


def stock_values(collectd, devices):
    collectd.wait_until(lambda: all(collectd.count(f"{device.name}:1/ib_state", STOCK) >= 2
                                    for device in devices), "two readings of each port")
    return {series: collectd.latest(series, STOCK) for series in collectd.series(STOCK)}


@pytest.mark.parametrize("source", ["auto", "sysfs"])
def test_same_series_and_values_as_the_stock_plugin(sim, rxe, source):
    devices = [
        sim("narrow", pma="narrow", width="1x", speed="SDR"),
        sim("no_ietf", pma="no_ietf", xmit_wait=False),
        sim("two.ports", ports=2, lid=0xbffe, sm_lid=0x21, sm_sl=5, lmc=2, cap_mask=0xa651e848),
        sim("saturated", pma="wide_errors"), sim("dead_field"),
        sim("roce", roce=True, cap_mask=0x4010000), sim("down", state="down", phys_state="polling"),
        sim("opa", driver="hfi1"), sim("no_pma", pma=None), sim("child", physfn="narrow"),
        sim("refusing", roce=True, fail_counters=True),
    ]
    for device in devices:
        device.set_pma(WIDE_COUNTS if device.name == "saturated" else NARROW_COUNTS)
    devices[4].wire_to_zero("port_rcv_data")
    with (Collectd(None, extra="LoadPlugin infiniband", interval=0.5) as stock,
          Collectd(f'Naming "infiniband"\nPortCounterSource "{source}"', interval=0.5) as ours):
        expected = stock_values(stock, [*devices, rxe])
        # The kernel makes this one up, as the dummy interface has no speed.
        assert expected.pop("rxe0:1/ib_rate") == 2
        assert stock_values(ours, [*devices, rxe]) == expected
    assert len([series for series in expected if series.startswith("two.ports:2/")]) == 24
    assert expected["narrow:1/ib_rate"] == 2
    assert bool(devices[2].queries()["qp1_mads"]) == (source == "auto")
    # The other groups keep our names, and the port group has none of them.
    assert "rxe0-port1/packets-sent_pkts" in ours.series()
    assert not [series for series in ours.series() if series.startswith("narrow-port1/")]


def test_both_names_from_one_reading(sim):
    device = sim()
    device.set_pma(symbol_error=100)
    with Collectd('Naming "both"') as collectd:
        collectd.wait_for("sim0:1/ib_errors-symbol_errors", 100, STOCK)
        device.set_pma(symbol_error=1)
        collectd.wait_for("sim0:1/ib_errors-symbol_errors", 1, STOCK)
        collectd.wait_for("sim0-port1/errors-symbol_error", 101)
    assert device.queries()["qp1_mads"] <= 2 * (collectd.count("sim0-port1/gauge-state") + 1) + 1
