# SPDX-License-Identifier: MIT
"""One physical link counts once, and ports that are no ordinary links raise no alarm."""
import pytest

from lab import Collectd
from lab.rdmastat import rdmastat
from lab.simhca import vpd_with

READ_ERRORS = "host-self/derive-read_errors"
ROLE = "gauge-role_nvswitch_management"


def by_port(cycle, name):
    return {series.split("/")[0]: value for series, value in cycle.items()
            if series.endswith(f"/{name}")}


def ports_of(series, device):
    return {name.split("/")[0] for name in series if name.startswith(f"{device}-port")}


def assert_all_is_well(collectd):
    assert (collectd.warnings(), collectd.notifications) == ([], [])
    assert set(collectd.history(READ_ERRORS)) == {0}
    assert rdmastat("--timeout=30", "doctor", 0.1).stdout.startswith("RDMA OK")


def representor(net, function, name, port_name):
    return net.interface(name, driver="mlx5_core", function=function, port_name=port_name,
                         representor=True)


def switchdev(sim, net, name, ports, uplink, represented, **description):
    """`represented` names the interfaces of the ports that may get one."""
    cable = net.interface(f"{name}_p0", driver="mlx5_core", function=name, port_name="p0")
    device = sim(name, ports=ports, uplink=uplink, interfaces={**represented, uplink: cable},
                 device_counters={"out_of_buffer": 2}, **description)
    device.set_pma(port=uplink, port_rcv_data=1000, symbol_error=7)
    return device


def test_only_the_uplink_of_300_ports_is_a_link(sim, net):
    # mlx5 numbers the physical function, then the virtual ones, and the uplink last.
    device = switchdev(sim, net, "host", 300, 300, {2: "vf0", 3: "vf1", 200: "sf0"},
                       counters={"vport_out_of_buffer": 5})
    representor(net, "host", "vf0", "pf0vf0")
    unused = representor(net, "host", "sf0", "pf0sf0")
    with Collectd() as collectd:
        collectd.wait_for("host-port300/gauge-link_rate", 100e9)
        collectd.wait_for("host-port200/errors-vport_out_of_buffer", 5)
        unused.set(carrier=False)
        cycle = collectd.fresh_cycle()
    assert by_port(cycle, "total_bytes-rx") == {"host-port300": 4000}
    assert by_port(cycle, "errors-symbol_error") == {"host-port300": 7}
    # The driver never fills in the uplink's.
    assert by_port(cycle, "errors-vport_out_of_buffer") == {"host-port2": 5, "host-port200": 5}
    assert cycle["host/errors-out_of_buffer"] == 2
    assert {series for series in collectd.series()
            if series.startswith("host-port") and not series.startswith("host-port300/")} == {
        f"host-port{port}/errors-vport_out_of_buffer" for port in [2, 200]}
    assert device.queries()["pma"] == device.queries(300)["pma"] > 0
    assert_all_is_well(collectd)


def test_the_sum_over_a_mix_of_adapters_is_the_truth(sim, net):
    # As Linux 6.1 shows a BlueField: port 1 stands for the host, and no port has driver counters.
    switchdev(sim, net, "dpu", 4, 4, {1: "pf0hpf"})
    representor(net, "dpu", "pf0hpf", "c1pf0")

    # In a LAG, the second function's ports come after the one uplink.
    partner = net.interface("lag_p1", driver="mlx5_core", port_name="p1")
    switchdev(sim, net, "lag", 5, 3, {2: "pf0vf0", 5: "pf1vf0"}, lag_partner=partner,
              counters=["vport_out_of_buffer"])
    net.bond("bond0", "lag_p0", partner)
    representor(net, "lag", "pf0vf0", "pf0vf0")
    representor(net, "lag_p1", "pf1vf0", "pf1vf0")

    # Dual-port RoCE, where the second port is the second function's own link.
    dual = sim("dual", ports=2, counters=["out_of_buffer"], interfaces={
        port: net.interface(f"dual_p{port - 1}", driver="mlx5_core", port_name=f"p{port - 1}")
        for port in [1, 2]})
    dual.set_pma(port_rcv_data=1000, symbol_error=7)

    rates = {"dpu-port4": 100e9, "lag-port3": 200e9, "dual-port1": 100e9, "dual-port2": 100e9}
    with Collectd() as collectd:
        for port, rate in rates.items():
            collectd.wait_for(f"{port}/gauge-link_rate", rate)
        cycle = collectd.fresh_cycle()
    assert by_port(cycle, "gauge-link_rate") == rates
    for name, value in [("gauge-state", 4), ("total_bytes-rx", 4000), ("errors-symbol_error", 7)]:
        assert by_port(dict.fromkeys(collectd.series()), name).keys() == rates.keys()
        assert by_port(cycle, name) == dict.fromkeys(rates, value)
    assert_all_is_well(collectd)


@pytest.mark.sub_devices
def test_planes_are_not_counted_beside_their_port(sim):
    parent = sim("mlx5_0", driver="mlx5_core", planes=4, speed="XDR", user_verbs=True)
    parent.set_pma(port_rcv_data=1000, symbol_error=7)
    with Collectd() as collectd:
        collectd.fresh_cycle()
        parent.add_sub_device("smi0")
        collectd.wait_cycles(2)
        cycle = collectd.fresh_cycle()
    assert by_port(cycle, "total_bytes-rx") == {"mlx5_0-port1": 4000}
    assert by_port(cycle, "errors-symbol_error") == {"mlx5_0-port1": 7}
    assert by_port(cycle, "gauge-link_rate") == {"mlx5_0-port1": 800e9}
    assert ports_of(collectd.series(), "smi0") == set()
    assert_all_is_well(collectd)


def test_a_port_that_needs_a_grh_is_read_from_sysfs_without_complaint(sim):
    # A virtual function as a virtual machine sees it, with no physical one beside it.
    sim("mlx5_0", driver="mlx5_core", grh_required=True).set_pma(symbol_error=3)
    with Collectd() as collectd:
        collectd.wait_cycles(3)
    assert set(collectd.history("mlx5_0-port1/gauge-counter_source")) == {2}
    assert set(collectd.history("mlx5_0-port1/errors-symbol_error")) == {3}
    assert_all_is_well(collectd)


def test_product_data_is_read_once_and_only_where_it_can_show_a_switch_manager(sim):
    def adapter(name, **description):
        return sim(name, **{"driver": "mlx5_core", "width": "2x", "speed": "HDR",
                            "vpd": vpd_with(PN="mezzanine", VA="SMDL=SW_MNG"), **description})

    asked = [adapter("manager"), adapter("plain", vpd=vpd_with(VA="SMDL=CX7"))]
    late = adapter("late", state="down", phys_state="polling")
    spared = [adapter("fast", width="4x"), adapter("ethernet", roce=True),
              adapter("virtual", physfn="plain"), adapter("other", driver="hfi1")]
    with Collectd('VirtualFunctions "all"\nCollectInterval "info" 0.2') as collectd:
        collectd.wait_for(f"manager-port1/{ROLE}", 1)
        collectd.wait_cycles(3)
        assert late.queries()["vpd"] == 0
        late.link_up()
        collectd.wait_for(f"late-port1/{ROLE}", 1)
        collectd.wait_cycles(2)
    assert {series for series in collectd.series() if series.endswith(ROLE)} == {
        f"manager-port1/{ROLE}", f"late-port1/{ROLE}"}
    assert [device.queries()["vpd"] for device in [*asked, late]] == [1, 1, 1]
    assert [device.queries()["vpd"] for device in spared] == [0] * len(spared)
    assert collectd.warnings() == []
