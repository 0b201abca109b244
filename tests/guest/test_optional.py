# SPDX-License-Identifier: MIT
"""Optional counters, checked against `rdma statistic mode`."""
from lab import Collectd, rdma, rdma_statistic, run

NAMES = ["cc_rx_ce_pkts", "cc_rx_cnp_pkts", "cc_tx_cnp_pkts"]
MARKED = "sim0-port1/packets-cc_rx_ce_pkts"


def switched_on(device="sim0"):
    entry, = rdma("statistic", "mode", "link", f"{device}/1") or [{}]
    return sorted(entry.get("optional-counters", []))


def switch(*names):
    if names:
        run("rdma", "statistic", "set", "link", "sim0/1", "optional-counters", ",".join(names))
    else:
        run("rdma", "statistic", "unset", "link", "sim0/1", "optional-counters")


def test_those_that_are_on_are_reported_and_nothing_is_switched(sim):
    device = sim(roce=True, counters={"out_of_buffer": 1}, optional_counters=NAMES)
    switch("cc_tx_cnp_pkts")
    device.set_counters(cc_tx_cnp_pkts=50)
    with Collectd() as collectd:
        assert [series for series in collectd.fresh_cycle() if "cc_" in series] == [
            "sim0-port1/packets-cc_tx_cnp_pkts"]
        # One that is switched on in front of it shifts its position in the reply.
        switch("cc_rx_ce_pkts", "cc_tx_cnp_pkts")
        device.set_counters(cc_rx_ce_pkts=100)
        collectd.wait_for(MARKED, 100)
        switch("cc_tx_cnp_pkts")
        assert MARKED not in collectd.fresh_cycle()
        switch("cc_rx_ce_pkts", "cc_tx_cnp_pkts")
        device.set_counters(cc_rx_ce_pkts=130)
        collectd.wait_for(MARKED, 230)
    assert set(collectd.history("sim0-port1/packets-cc_tx_cnp_pkts")) == {50}
    assert device.queries()["optional_switches"] == 4


def test_switching_on_leaves_others_alone_and_is_undone(sim):
    device = sim(roce=True, counters=["out_of_buffer"], optional_counters=NAMES)
    switch("cc_tx_cnp_pkts")
    with Collectd('OptionalCounter "CC_RX_CE_PKTS" "cc_tx_cnp_pkts" "cc_typo"') as collectd:
        collectd.wait_for(MARKED, 0)
        assert switched_on() == ["cc_rx_ce_pkts", "cc_tx_cnp_pkts"]
        device.set_counters(cc_rx_ce_pkts=9)
        collectd.wait_for(MARKED, rdma_statistic("sim0")["cc_rx_ce_pkts"])
        switch(*NAMES)
    assert switched_on() == ["cc_rx_cnp_pkts", "cc_tx_cnp_pkts"]
    assert collectd.warnings() == [
        f'option OptionalCounter: no port supports "cc_typo"; supported are: {", ".join(NAMES)}']


def test_all_are_switched_on_again_after_a_reload(sim):
    device = sim(roce=True, counters=["out_of_buffer"], optional_counters=NAMES)
    sim("without", counters=["out_of_buffer"])
    with Collectd('OptionalCounter "*"') as collectd:
        collectd.wait_for(MARKED)
        device.recreate()
        collectd.wait_for_notification("sim0: device is back")
        collectd.wait_cycles(1, MARKED)
        assert switched_on() == NAMES
    assert switched_on() == []
    assert not [line for line in collectd.warnings() if "ptional" in line]
