# SPDX-License-Identifier: MIT
"""Every broken node fails and no healthy one does: doctor's verdicts on saved trees."""
import collections
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import CHECKOUT, Collectd
from lab.doctor import (BOARD, CRITICAL, DOWN, FIRMWARE, HALF_WIDTH, HDR, MINUTE, NO_TRAFFIC, OK,
                        ROCE, TERABYTES, UNCABLED, UNKNOWN, WARNING, Node, State, Verdict, critical,
                        unknown, warning)
from lab.ethernet_tree import LINK_LOCAL, ROUTABLE
from lab.modules import Qsfp
from lab.pcie_tree import GEN3, GEN4
from lab.rdmastat import rdmastat

RAILS = [f"mlx5_{rail}" for rail in range(4)]
PORT = "mlx5_1:1"
OLD_FIRMWARE = "28.36.1010"
SATURATED = warning("counter_saturated", PORT)
FULL_OF_TRAFFIC = warning("counter_saturated", PORT, "monitor")


# Kinds of node, each as it is when healthy.

def four_rails(node):
    for name in RAILS:
        node.add_adapter(name)


def one_rail(node):
    node.add_adapter("mlx5_1")


def long_in_service(node):
    node.add_adapter("mlx5_1", counters={**TERABYTES, "symbol_error": 65000, "link_downed": 40})


def spare_ports(node):
    for card in 0, 1:
        guid = f"0c42:a103:0000:00{card}"
        node.add_adapter(f"mlx5_{2 * card}", f"0000:a{card}:00.0", guid=f"{guid}0")
        node.add_adapter(f"mlx5_{2 * card + 1}", f"0000:a{card}:00.1", guid=f"{guid}1", **UNCABLED)


def with_storage(node):
    four_rails(node)
    node.add_adapter("mlx5_4", rate=HDR)


def with_other_boards(node):
    one_rail(node)
    node.add_adapter("mlx5_2", board="MT_0000000223", firmware="20.31.1014",
                     rate="100 Gb/sec (2X HDR)")
    node.add_adapter("mlx5_3", **{**ROCE, "board": BOARD})


def with_virtual_functions(node):
    one_rail(node)
    node.add_virtual_function("mlx5_8", "mlx5_1")
    node.add_virtual_function("mlx5_9", "mlx5_1", **UNCABLED)


def with_subfunctions(node):
    one_rail(node)
    node.add_subfunction("mlx5_8", rate=HALF_WIDTH)
    node.add_subfunction("mlx5_9", **UNCABLED)


def omni_path(node):
    node.add_device("hfi1_0", "0000:18:00.0", "hfi1")
    node.write("hfi1_0", None, hw_counters={"DcUncErr": 0, "DcRecvErr": 0, "PcicRetryMemCorErr": 0})


def hgx(node):
    for name in RAILS[:2]:
        node.add_adapter(name)
    for name in "mlx5_8", "mlx5_9":
        node.add_nvswitch_port(name)


def bonded(node):
    node.add_roce_bond()


def cloud(node):
    node.add_device("efa_0", "0000:10:1b.0", "efa", pma=False, link_layer="Unknown", lid="0x0",
                    hw_counters={"rx_bytes": 10**12, "tx_bytes": 10**12})


def roce_rails(node):
    for rail in range(3):
        node.add_roce_rail(f"mlx5_{rail}", f"eth{rail}")


def one_roce_rail(node):
    node.add_roce_rail("mlx5_1", "eth1")


def lossy_roce(node):
    node.add_roce_rail("mlx5_1", "eth1", pfc=0)


def roce_with_front_end(node):
    one_roce_rail(node)
    node.add_roce_rail("mlx5_2", "eth2", pfc=0, mtu=1500, rate="100 Gb/sec (4X EDR)")
    node.set_interface("eth2", speed=100000)


def roce_with_spare(node):
    one_roce_rail(node)
    node.add_roce_rail("mlx5_2", "eth2", pfc=0, mtu=1500, counters=NO_TRAFFIC)
    node.set_gids("mlx5_2", LINK_LOCAL)


def without_address(node):
    one_roce_rail(node)
    node.set_gids("mlx5_1", LINK_LOCAL)


def other_driver(node):
    one_roce_rail(node)
    node.set_statistics("eth1", {"rx_packets": 5})
    node.set_interface("eth1", ethtool_values=None, device={"devlink_health": None})


def sent_by_queue(rdma, of_priority_3):
    """As bnxt counts. The queue of the other priorities has had all that RDMA has sent."""
    return lambda node: [
        node.count("mlx5_1", port_xmit_data=10**12 + rdma // 4),
        node.set_statistics("eth1", {**{f"tx_bytes_pri{n}": rdma for n in range(8)},
                                     "tx_bytes_pri3": of_priority_3})]


def with_one_queue(node):
    one_roce_rail(node)
    sent_by_queue(1, of_priority_3=1)(node)


def with_two_queues(node):
    one_roce_rail(node)
    sent_by_queue(1, of_priority_3=2)(node)


def lossless_bond(node):
    node.add_roce_bond()
    for name in "eth0", "eth1":
        node.set_pfc(name, 8)


def with_optics(node):
    one_roce_rail(node)
    node.set_interface("eth1", flags="0x1003")
    Qsfp().save(node, "eth1")


def on_the_bus(node):
    node.add_card("mlx5_1")


def in_a_slow_slot(node):
    node.add_card("mlx5_1", slot=GEN4)


def virtual_machine(node):
    on_the_bus(node)
    node.bus.set_virtual(True)


# What then happens to them.

def nothing(node):
    pass


def port(*devices, **files):
    return lambda node: [node.write(device, **files) for device in devices or ["mlx5_1"]]


def counts(device="mlx5_1", **values):
    return lambda node: node.count(device, **values)


def firmware(version, *devices):
    return lambda node: [node.write(device, None, fw_ver=version) for device in devices]


def member(**files):
    return lambda node: node.set_interface("eth1", **files)


def omni_path_counts(**values):
    return lambda node: node.write("hfi1_0", None, hw_counters=values)


def wire(**rises):
    return lambda node: node.count_on("eth1", **rises)


def sent(rdma, **rises):
    """RDMA sent so many bytes, and the priorities these."""
    return lambda node: [node.count("mlx5_1", port_xmit_data=10**12 + rdma // 4),
                         node.count_on("eth1", **rises)]


def pfc(mask):
    return lambda node: node.set_pfc("eth1", mask)


def gids(*addresses, **options):
    return lambda node: node.set_gids("mlx5_1", *addresses, **options)


def bad_blocks(count):
    return lambda node: node.set_link_values("eth1", pfc_mask=8, fec_uncorrectable=count)


def reporters(**states):
    return lambda node: node.set_health("eth1", **states)


def module(**values):
    return lambda node: Qsfp().set(**values).save(node, "eth1")


def trained(mode):
    return lambda node: node.cards["mlx5_1"].train(mode)


def bus_errors(**totals):
    return lambda node: node.cards["mlx5_1"].set_errors(**totals)


def heat(degrees):
    return lambda node: node.cards["mlx5_1"].write(**{"hwmon/hwmon0/temp1_input": degrees * 1000})


def lost_member(node):
    node.set_interface("bond0", speed=200000)
    node.set_interface("eth1", operstate="down", bonding_slave={"mii_status": "down"})


def member_left_out(node):
    node.set_interface("bond0", speed=200000)
    (node.interface("bond0") / "lower_eth1").unlink()
    (node.interface("eth1") / "master").unlink()


def swapped_names(node):
    for old, new in ("mlx5_0", "spare"), ("mlx5_1", "mlx5_0"), ("spare", "mlx5_1"):
        node.rename(old, new)


def replaced_adapter(node):
    address = (node.device("mlx5_1") / "device").resolve().name
    node.pull("mlx5_1")
    node.add_adapter("mlx5_1", address, counters={"link_downed": 9, "symbol_error": 40000})


# The faults that doctor must find by itself, with a state from five minutes earlier, and with a
# profile. The last two are the first unless they are given. `notes` must be said with the state.
Case = collections.namedtuple("Case", "kind change alone state profile notes flags",
                              defaults=([], None, None, (), ()))
OPTICS = ["--collect=+optics"]
MISMATCH = warning("profile_mismatch", PORT)
# Of the five minutes.
HALF_THE_TIME = 150 * 10**6

BROKEN = {
    "an adapter fell off the bus": Case(
        four_rails, lambda node: node.pull("mlx5_1"), state=[critical("port_gone", PORT)],
        profile=[critical("ports_missing", "node")]),
    "an adapter is lost beside a storage port of its board": Case(
        with_storage, lambda node: node.pull("mlx5_1"), state=[critical("port_gone", PORT)],
        profile=[critical("ports_missing", "node")]),
    "a virtual function does not replace a lost adapter": Case(
        four_rails, lambda node: [node.pull("mlx5_1"), node.add_virtual_function("mlx5_8")],
        state=[critical("port_gone", PORT)], profile=[critical("ports_missing", "node")]),
    "the only adapter is lost": Case(
        one_rail, lambda node: node.pull("mlx5_1"), [critical("no_port", "node")],
        state=[critical("port_gone", PORT), critical("no_port", "node")],
        profile=[critical("ports_missing", "node"), critical("no_port", "node")]),
    "only NVSwitch ports are left": Case(
        hgx, lambda node: node.pull(*RAILS[:2]), [critical("no_port", "node")],
        state=[critical("port_gone", "mlx5_0:1"), critical("port_gone", PORT),
               critical("no_port", "node")],
        profile=[critical("ports_missing", "node"), critical("no_port", "node")]),
    "a port carried terabytes and dropped": Case(
        four_rails, port(**DOWN, counters={"link_downed": 1}), [critical("link_down", PORT)]),
    "a port dropped and its counters were cleared": Case(
        four_rails, port(**DOWN, counters={**NO_TRAFFIC, "link_downed": 1}),
        [critical("link_down", PORT)]),
    "a rail never came up": Case(
        four_rails, port(**UNCABLED), state=[critical("link_down", PORT)],
        profile=[critical("link_down", PORT)]),
    "a port was disabled": Case(
        four_rails, port(**{**DOWN, "phys_state": "3: Disabled"}), [critical("link_down", PORT)]),
    "the only port never came up": Case(one_rail, port(**UNCABLED), [critical("link_down", PORT)]),
    "the cabled port of a card dropped": Case(
        spare_ports, port("mlx5_2", **DOWN), [critical("link_down", "mlx5_2:1")]),
    "every rail is down beside NVSwitch ports": Case(
        hgx, port(*RAILS[:2], **UNCABLED),
        [critical("link_down", "mlx5_0:1"), critical("link_down", PORT)]),
    "a port in use lost its subnet manager": Case(
        four_rails, port(state="2: INIT"), [critical("link_inactive", PORT)]),
    "a port never had a subnet manager": Case(
        four_rails, port(state="2: INIT", lid="0xffff", counters=NO_TRAFFIC),
        [warning("link_inactive", PORT)], state=[critical("link_inactive", PORT)],
        profile=[critical("link_inactive", PORT)]),
    "a port stays armed": Case(one_rail, port(state="3: ARMED"), [critical("link_inactive", PORT)]),
    "a rail is at half width": Case(
        four_rails, port(rate=HALF_WIDTH), [warning("fewer_lanes", PORT)],
        profile=[warning("profile_mismatch", PORT)]),
    "most rails are at half width": Case(
        four_rails, port(*RAILS[:3], rate=HALF_WIDTH),
        [warning("fewer_lanes", f"{name}:1") for name in RAILS[:3]],
        profile=[warning("profile_mismatch", f"{name}:1") for name in RAILS[:3]]),
    "the only rail is on one lane": Case(
        one_rail, port(rate="100 Gb/sec (1X NDR)"), state=[warning("link_slower", PORT)],
        profile=[warning("profile_mismatch", PORT)]),
    "a rail trained at a lower speed": Case(
        four_rails, port(rate=HDR), profile=[warning("profile_mismatch", PORT)],
        notes=["lower_speed", "link_slower"]),
    "an adapter missed a firmware update": Case(
        four_rails, firmware(OLD_FIRMWARE, "mlx5_1"), [warning("other_firmware", PORT)],
        profile=[warning("profile_mismatch", PORT)]),
    "half of the adapters missed one": Case(
        four_rails, firmware("28.9.1000", "mlx5_0", "mlx5_1"),
        [warning("other_firmware", "mlx5_0:1"), warning("other_firmware", PORT)],
        profile=[warning("profile_mismatch", "mlx5_0:1"), warning("profile_mismatch", PORT)]),
    "the whole node missed one": Case(
        one_rail, firmware(OLD_FIRMWARE, "mlx5_1"), profile=[warning("profile_mismatch", PORT)]),
    "a port came up as Ethernet": Case(
        four_rails, port(link_layer="Ethernet"), profile=[critical("ports_missing", "node")]),
    "a cable flapped three times": Case(
        four_rails, counts(link_downed=3), state=[critical("link_flapping", PORT)]),
    "a dirty connector": Case(
        one_rail, counts(symbol_error=5000), state=[warning("bit_error_rate", PORT)]),
    "a link keeps retraining": Case(
        one_rail, counts(link_error_recovery=10), state=[warning("counter_rose", PORT)]),
    "packets arrive corrupted": Case(
        one_rail, counts(port_rcv_errors=500), state=[warning("counter_rose", PORT)]),
    "symbol errors filled their counter": Case(
        one_rail, counts(symbol_error=65535), [SATURATED],
        state=[SATURATED, warning("bit_error_rate", PORT)]),
    "an Omni-Path adapter could not correct an error": Case(
        omni_path, omni_path_counts(DcUncErr=1), state=[warning("counter_rose", "hfi1_0")]),
    "only a subfunction is still active": Case(
        with_subfunctions, port(**UNCABLED), [critical("link_down", PORT)]),
    "a bond lost a member": Case(
        bonded, lost_member, [warning("bond_member_lost", "mlx5_bond_0:1")]),
    "a bond was set up with one member": Case(
        bonded, member_left_out, profile=[warning("profile_mismatch", "mlx5_bond_0:1")]),
    "a bond's member flapped": Case(
        bonded, member(carrier_changes=7, carrier_down_count=3),
        state=[critical("link_flapping", "mlx5_bond_0:1")]),
    "a bond is down": Case(
        bonded, port("mlx5_bond_0", **DOWN), [critical("link_down", "mlx5_bond_0:1")]),
    "a port's state cannot be read": Case(
        four_rails, port(state=None), [unknown("state_unknown", PORT)]),
    "a port's state is nonsense": Case(
        four_rails, port(state="perhaps"), [unknown("state_unknown", PORT)]),
    "a pause storm": Case(
        one_roce_rail, wire(tx_pause_storm_error_events=1), state=[warning("pause_storm", PORT)]),
    "a lossless priority dropped packets": Case(
        one_roce_rail, wire(rx_prio3_discards=100), state=[warning("lossless_discards", PORT)]),
    "a bond's member dropped lossless packets": Case(
        lossless_bond, wire(rx_prio3_discards=100),
        state=[warning("lossless_discards", "mlx5_bond_0:1")]),
    "a rail lost its jumbo frames": Case(
        roce_rails, member(mtu=1500), [warning("smaller_mtu", PORT)], profile=[MISMATCH]),
    "the only rail lost them": Case(one_roce_rail, member(mtu=1500), profile=[MISMATCH]),
    "a rail lost PFC": Case(roce_rails, pfc(0), [warning("other_pfc", PORT)], profile=[MISMATCH]),
    "a rail has PFC on another priority": Case(
        roce_rails, pfc(16), [warning("other_pfc", PORT)], profile=[MISMATCH]),
    "a bond's member lost PFC": Case(
        lossless_bond, pfc(0), [warning("other_pfc", "mlx5_bond_0:1")],
        profile=[warning("profile_mismatch", "mlx5_bond_0:1")]),
    "a rail lost its address": Case(
        roce_rails, gids(LINK_LOCAL), [warning("no_roce_v2_gid", PORT)], profile=[MISMATCH]),
    "a port has only RoCE v1": Case(
        one_roce_rail, gids(ROUTABLE, kinds=["IB/RoCE v1"]), [warning("no_roce_v2_gid", PORT)],
        profile=[MISMATCH]),
    "the PFC mask cannot be read": Case(
        one_roce_rail, member(ethtool_values=None), profile=[unknown("profile_unchecked", PORT)]),
    "FEC could not correct blocks": Case(
        one_roce_rail, bad_blocks(100), state=[warning("line_errors", PORT)]),
    "one bad cable shows in three counters": Case(
        one_roce_rail,
        wire(rx_crc_errors_phy=5000, rx_symbol_err_phy=5000, rx_pcs_symbol_err_phy=5000),
        state=[warning("line_errors", PORT)]),
    "a bad cable without FEC spoils far more frames than symbols": Case(
        one_roce_rail, wire(rx_crc_errors_phy=5000, rx_symbol_err_phy=150),
        state=[warning("line_errors", PORT)]),
    "the firmware is in error": Case(
        one_roce_rail, reporters(fw=(True, 0)), [warning("firmware_error", PORT)]),
    "the firmware crashed": Case(
        one_roce_rail, reporters(fw_fatal=(True, 0)), [critical("firmware_error", PORT)]),
    "the firmware crashed and recovered": Case(
        one_roce_rail, reporters(fw_fatal=(False, 1)), state=[warning("counter_rose", PORT)]),
    "a lane is dim": Case(
        with_optics, module(rx_power={3: 0.05}), [warning("low_light", PORT)], flags=OPTICS),
    "every lane is nearly dark": Case(
        with_optics, module(rx_power=0.02), [critical("low_light", PORT)], flags=OPTICS),
    "a module is hot": Case(
        with_optics, module(temperature=72), [warning("module_hot", PORT)], flags=OPTICS),
    "a module's supply is failing": Case(
        with_optics, module(supply=2.9), [warning("module_out_of_range", PORT)], flags=OPTICS),
    "an adapter is too hot": Case(on_the_bus, heat(105), [critical("adapter_hot", "mlx5_1")]),
    "a card trained at half width": Case(
        on_the_bus, trained((32, 8)), [warning("pcie_degraded", "mlx5_1")], profile=[MISMATCH]),
    "a card was moved to a slower slot": Case(
        on_the_bus, lambda node: [trained(GEN4)(node), node.cards["mlx5_1"].bridge.write(
            max_link_speed="16.0 GT/s PCIe")], profile=[MISMATCH], notes=["pcie_limiting"]),
    "the bus keeps correcting errors": Case(
        on_the_bus, bus_errors(correctable=1000), state=[warning("pcie_errors", "mlx5_1")]),
    "the bus lost a transaction": Case(
        on_the_bus, bus_errors(nonfatal=1), state=[warning("pcie_errors", "mlx5_1")]),
    "the bridge reset the link": Case(
        on_the_bus, lambda node: node.cards["mlx5_1"].bridge.set_errors(fatal=1),
        state=[critical("pcie_errors", "mlx5_1")]),
}

# Those with a fault of the traffic or the monitor pass under --judge hardware.
HEALTHY = {
    "four rails": Case(four_rails, nothing),
    "a fresh boot": Case(four_rails, port(*RAILS, counters=NO_TRAFFIC)),
    "errors of long ago": Case(long_in_service, nothing, notes=["earlier_errors"]),
    "unused second ports": Case(spare_ports, nothing, notes=["unused_port"]),
    "an unused port that bounced at boot": Case(spare_ports, counts(link_downed=1)),
    "an unused port with a full counter": Case(spare_ports, counts(symbol_error=65535)),
    "a slower storage port": Case(with_storage, nothing, notes=["lower_speed"]),
    "other boards and link layers": Case(with_other_boards, nothing),
    "an idle virtual function": Case(with_virtual_functions, nothing),
    "a virtual function's guest stopped": Case(with_virtual_functions, port("mlx5_8", **DOWN)),
    "a virtual function was removed": Case(
        with_virtual_functions, lambda node: node.pull("mlx5_8")),
    "a virtual function waits for a GUID": Case(
        with_virtual_functions, port("mlx5_9", state="2: INIT", phys_state="5: LinkUp")),
    "a virtual function tells no state": Case(
        with_virtual_functions, port("mlx5_9", state="0: NOP", phys_state=None),
        notes=["state_unknown"]),
    "a narrow and an idle subfunction": Case(with_subfunctions, nothing),
    "a subfunction's container stopped": Case(with_subfunctions, port("mlx5_8", **DOWN)),
    "a subfunction was removed": Case(with_subfunctions, lambda node: node.pull("mlx5_8")),
    "an Omni-Path adapter corrected a few errors": Case(
        omni_path, omni_path_counts(PcicRetryMemCorErr=9, DcRecvErr=9)),
    "NVSwitch ports": Case(hgx, nothing),
    "a whole bond": Case(bonded, nothing),
    "EFA, with no rate and no standard counter": Case(cloud, nothing, notes=["errors_unseen"]),
    "a port was added": Case(four_rails, lambda node: node.add_adapter("mlx5_4")),
    "a card with old errors was put in": Case(
        four_rails, replaced_adapter, notes=["earlier_errors"]),
    "a new card went into another slot": Case(
        four_rails, lambda node: [node.pull("mlx5_1"), node.add_adapter("mlx5_4")]),
    "udev renamed a device": Case(four_rails, lambda node: node.rename("mlx5_1", "ibp24s0")),
    "a used and an unused port swapped names": Case(spare_ports, swapped_names),
    "a faster link than the profile's": Case(one_rail, port(rate="800 Gb/sec (4X XDR)")),
    "one symbol error": Case(one_rail, counts(symbol_error=1)),
    "symbol errors within the standard": Case(one_rail, counts(symbol_error=100)),
    "two link drops": Case(one_rail, counts(link_downed=2)),
    "a few retrainings and discards": Case(
        one_rail, counts(link_error_recovery=9, port_xmit_discards=99)),
    "a full port_xmit_wait": Case(one_rail, counts(port_xmit_wait=2**32 - 1)),
    "congestion and a cancelled job": Case(
        one_rail, counts(np_cnp_sent=10**6, req_cqe_flush_error=5000, port_xmit_wait=10**9)),
    "an application ran out of receive buffers": Case(
        one_rail, counts(out_of_buffer=4), state=[warning("counter_rose", PORT, "traffic")]),
    "a peer stopped answering": Case(
        one_rail, counts(local_ack_timeout_err=70),
        state=[warning("counter_rose", PORT, "traffic")]),
    "discards filled their counter": Case(
        one_rail, counts(port_xmit_discards=65535), [FULL_OF_TRAFFIC],
        state=[FULL_OF_TRAFFIC, warning("counter_rose", PORT, "traffic")]),
    "a congested switch made it discard": Case(
        one_rail, counts(port_xmit_discards=100), state=[warning("counter_rose", PORT, "traffic")]),
    "idle RoCE rails": Case(roce_rails, nothing),
    "a lossless bond": Case(lossless_bond, nothing),
    "RoCE without PFC drops and sends on any priority": Case(
        lossy_roce, sent(10**11, tx_prio0_bytes=10**11, rx_prio0_discards=10**6)),
    "a front-end port has other settings": Case(roce_with_front_end, nothing),
    "a cabled port was never set up": Case(
        roce_with_spare, nothing, notes=["smaller_mtu", "other_pfc", "no_roce_v2_gid"]),
    "a driver counts nothing that is known": Case(other_driver, nothing),
    "containers have the node's addresses": Case(
        without_address, nothing, notes=["no_roce_v2_gid"]),
    "a few pauses": Case(
        one_roce_rail, wire(rx_prio3_pause=900, rx_prio3_pause_duration=10**7), notes=["paused"]),
    "the switch paused it half the time": Case(
        one_roce_rail, wire(rx_prio3_pause_duration=HALF_THE_TIME),
        state=[warning("paused", PORT, "traffic")]),
    "a slow job paused the switch all the time": Case(
        one_roce_rail, wire(tx_prio3_pause_duration=2 * HALF_THE_TIME),
        state=[warning("paused", PORT, "traffic")]),
    "it came near to a pause storm": Case(one_roce_rail, wire(tx_pause_storm_warning_events=3)),
    "a few lossless discards, and many lossy ones": Case(
        one_roce_rail, wire(rx_prio3_discards=99, rx_prio0_discards=10**6),
        notes=["lossless_discards"]),
    "a job used the wrong traffic class": Case(
        one_roce_rail, sent(10**11, tx_prio0_bytes=10**11),
        state=[warning("lossy_traffic", PORT, "traffic")]),
    "a job's priority has PFC, and shares its queue with those that have none": Case(
        with_one_queue, sent_by_queue(10**11, of_priority_3=10**11)),
    "a job used the wrong queue": Case(
        with_two_queues, sent_by_queue(10**11, of_priority_3=2),
        state=[warning("lossy_traffic", PORT, "traffic")]),
    "TCP sent more than RDMA": Case(
        one_roce_rail, sent(10**10, tx_prio0_bytes=10**11, tx_prio3_bytes=10**10),
        notes=["lossy_traffic"]),
    "a few uncorrectable blocks": Case(one_roce_rail, bad_blocks(99), notes=["line_errors"]),
    "a link had errors as it came up": Case(
        one_roce_rail, lambda node: [bad_blocks(10**6)(node),
                                     node.set_interface("eth1", carrier_down_count=1)]),
    "a switch passed on another link's bad frames": Case(
        one_roce_rail, wire(rx_crc_errors_phy=5000, rx_symbol_err_phy=3),
        state=[warning("line_errors", PORT, "traffic")]),
    "a queue of the interface is in error": Case(
        one_roce_rail, reporters(tx=(True, 4)), notes=["firmware_error"]),
    "a sound module": Case(with_optics, nothing, flags=OPTICS),
    "a module is warm, dim and a little off": Case(
        with_optics, module(temperature=69, rx_power=0.1, supply=3.1),
        notes=["module_out_of_range"], flags=OPTICS),
    "a whole PCIe link": Case(on_the_bus, nothing),
    "a warm adapter": Case(on_the_bus, heat(101), notes=["adapter_hot"]),
    "a slot that limits the port by design": Case(in_a_slow_slot, nothing, notes=["pcie_limiting"]),
    "a few corrected PCIe errors": Case(
        on_the_bus, bus_errors(correctable=999), notes=["pcie_errors"]),
    "a hypervisor made up the bus": Case(
        virtual_machine, lambda node: [trained(GEN3)(node), bus_errors(nonfatal=5)(node)],
        notes=["pcie_degraded", "pcie_errors"]),
}


def status_of(faults):
    severities = {fault.severity.upper() for fault in faults}
    return next((each for each in (CRITICAL, UNKNOWN, WARNING) if each in severities), OK)


@pytest.fixture(scope="module")
def when_healthy(tmp_path_factory):
    """Map a kind of node to the flag for its profile and to its state of five minutes ago."""
    class Kinds(dict):
        def __missing__(self, kind):
            node = Node(tmp_path_factory.mktemp(kind.__name__), rails=0)
            kind(node)
            assert node.recall("--judge=hardware").status == OK
            node.state.let_pass(5 * MINUTE)
            self[kind] = node.write_profile(), node.state.path
            return self[kind]

    return Kinds()


def examine(case, when_healthy, folder):
    """Check each way to run doctor, and return the verdict of the one that a scheduler uses."""
    profile, earlier = when_healthy[case.kind]
    node = Node(folder, rails=0)
    case.kind(node)
    case.change(node)
    states = [State(shutil.copy(earlier, folder / name)) for name in ("first", "second")]
    for state in states:
        state.move_to_now()
    with ThreadPoolExecutor() as pool:
        alone, with_state, with_profile, scheduler = pool.map(
            lambda flags: node.doctor(*case.flags, *flags),
            [[], [states[0].flag], [profile], [profile, states[1].flag, "--judge=hardware"]])

    wanted = [case.alone if each is None else each for each in (None, case.state, case.profile)]
    for verdict, faults in zip((alone, with_state, with_profile), wanted):
        # A file that cannot be read is also logged.
        found = [each for each in verdict.faults
                 if each.id != "log_message" or verdict.status != UNKNOWN]
        assert (verdict.status, found) == (status_of(faults), sorted(faults)), verdict
    assert set(case.notes) <= with_state.ids, with_state
    assert set(wanted[2]) <= set(scheduler.faults), scheduler
    assert scheduler.status == status_of(
        each for each in wanted[1] + wanted[2]
        if each.blame == "hardware" or each.severity == "unknown"), scheduler
    assert not alone.without_fix | with_state.without_fix | with_profile.without_fix
    return scheduler


@pytest.mark.parametrize("case", BROKEN.values(), ids=BROKEN)
def test_a_broken_node_fails(case, when_healthy, tmp_path):
    verdict = examine(case, when_healthy, tmp_path)
    assert verdict.status != OK
    assert any(each["evidence"] in verdict.summary for each in verdict.details
               if each["severity"] == verdict.status.lower()), verdict
    assert len(verdict.summary) <= 200


@pytest.mark.parametrize("case", HEALTHY.values(), ids=HEALTHY)
def test_a_healthy_node_passes(case, when_healthy, tmp_path):
    assert examine(case, when_healthy, tmp_path).status == OK


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path, rails=2)


def test_the_manual_has_the_id_of_every_check_and_no_other():
    page = (CHECKOUT / "docs/doctor.md").read_text()
    table = re.search(r"^\| Id \|.*?\n\n", page, re.S | re.M)[0]
    documented = [name for cell in re.findall(r"^\|(.*?)\|", table, re.M)
                  for name in re.findall(r"`(\w+)`", cell)]
    checks = re.findall(r'^\t\{ "(\w+)",', (CHECKOUT / "plugin/health/checks.c").read_text(), re.M)
    # A run that was refused has no checks.
    assert sorted(documented) == sorted({*checks, "not_examined"})


# What flags ask for.

@pytest.mark.parametrize("flags, faults", [
    (["--port=mlx5_0"], []),
    (["--port=/^mlx5_/"], []),
    (["--port=mlx5_0,mlx5_2"], [critical("link_down", "mlx5_2:1")]),
    (["--port=mlx5_2", "--ignore-selected"], []),
    (["--expect-rate=mlx5_0=400"], []),
    (["--expect-rate=mlx5_0=800"], [warning("link_degraded", "mlx5_0:1")]),
    (["--expect-rate=/^mlx5_/=400"], [critical("link_down", "mlx5_2:1")]),
], ids=str)
def test_an_unused_port_counts_only_if_it_is_asked_for(node, flags, faults):
    node.add_adapter("mlx5_2", **UNCABLED)
    verdict = node.doctor(*flags)
    assert (verdict.status, verdict.faults) == (status_of(faults), faults), verdict


def test_virtual_ports_are_the_fabric_where_there_is_no_other(tmp_path):
    node = Node(tmp_path, rails=0)
    node.add_subfunction("mlx5_1")
    assert node.doctor().status == OK
    node.write("mlx5_1", **DOWN)
    assert node.doctor().faults == [critical("link_down", PORT)]


@pytest.mark.parametrize("add", [Node.add_virtual_function, Node.add_subfunction])
def test_an_expected_rate_takes_a_virtual_port_only_by_its_name(node, add):
    add(node, "mlx5_8", **UNCABLED)
    assert node.doctor("--expect-rate=/^mlx5_/=400").status == OK
    assert node.doctor("--expect-rate=mlx5_8=400").faults == [critical("link_down", "mlx5_8:1")]


@pytest.mark.parametrize("flags, status, finding_id, named", [
    (["--port=mlx5_0,mlx5_7"], CRITICAL, "port_not_found", "mlx5_7"),
    (["--port=mlx5_0,mlx5_1:2"], CRITICAL, "port_not_found", "mlx5_1:2"),
    (["--port=mlx5_0,/^hfi/"], CRITICAL, "port_not_found", "hfi"),
    (["--expect-rate=mlx5_7:1=400"], CRITICAL, "port_not_found", "mlx5_7"),
    (["--port=/^mlx5_/", "--expect-rate=mlx5_7:1=400"], CRITICAL, "port_not_found", "mlx5_7"),
    (["--port=mlx5_0", "--expect-rate=/^hfi/=100"], UNKNOWN, "port_not_found", "hfi"),
    (["--counter=symbol_eror"], UNKNOWN, "counter_not_found", "symbol_eror"),
    (["--counter=state,symbol_error,/^no_such/"], UNKNOWN, "counter_not_found", "no_such"),
    (["--collect=+rds"], UNKNOWN, "group_unavailable", "rds"),
    (["--collect=+mad"], UNKNOWN, "group_unavailable", "mad"),
    (["--collect=+jobs"], UNKNOWN, "group_unavailable", "jobs"),
    (["--optional-counter=cc_rx_ce_pkts"], UNKNOWN, "counter_not_found", "cc_rx_ce_pkts"),
    (["--port=/./", "--ignore-selected"], CRITICAL, "no_port", "ignored"),
    (["--colect=port"], UNKNOWN, "not_examined", "colect"),
    (["--judge=hardwear"], UNKNOWN, "not_examined", "hardwear"),
    (["--profile=/nonexistent/node.cfg"], UNKNOWN, "not_examined", "/nonexistent/node.cfg"),
    (["--state=/dev/null/doctor.state"], UNKNOWN, "state_file", "/dev/null/doctor.state"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_what_was_asked_for_and_cannot_be_checked_is_never_ok(node, flags, status, finding_id,
                                                              named):
    verdict = node.doctor("--judge=hardware", *flags)
    assert verdict.status == status, verdict
    assert finding_id in {each.id for each in verdict.faults} and named in verdict.summary, verdict
    assert not verdict.without_fix


@pytest.mark.parametrize("flag", [
    "--collect-interval=port=60", "--collect=driver", "--collect=info", "--counter=rx_bytes",
    "--counter=/./ --ignore-selected-counters", "--port=/./ --ignore-selected", "--notify=false",
    "--judge=traffic,hardware"])
def test_no_flag_makes_a_dead_link_ok(node, flag):
    node.write("mlx5_1", **DOWN)
    assert node.doctor(*flag.split(), seconds=0.01).status in (CRITICAL, UNKNOWN)


def test_a_long_collect_interval_hides_no_rise(node):
    node.recall("--collect-interval=port=60")
    node.count("mlx5_1", link_downed=3)
    assert node.recall("--collect-interval=port=60").status in (CRITICAL, UNKNOWN)


def test_a_default_group_that_cannot_be_seen_is_a_note(node):
    verdict = node.doctor()
    assert (verdict.status, verdict.only("group_unavailable")["severity"]) == (OK, "note")


def test_a_named_group_that_gives_no_series_is_unknown(tmp_path):
    node = Node(tmp_path, rails=0)
    node.add_device("mlx5_0", "0000:11:00.0")
    assert node.doctor().status == OK
    assert node.doctor("--collect=port,driver").faults == [unknown("group_unavailable", "node")]


def test_a_device_whose_ports_cannot_be_listed_is_unknown(node):
    shutil.rmtree(node.device("mlx5_1") / "ports")
    (node.device("mlx5_1") / "ports").touch()
    verdict = node.doctor("--judge=hardware")
    assert verdict.status == UNKNOWN and unknown("devices_unknown", "mlx5_1") in verdict.faults


def test_a_selection_of_counters_does_not_hide_that_a_port_was_used(node):
    node.add_device("efa_0", "0000:10:1b.0", "efa", pma=False, link_layer="Unknown", lid="0x0",
                    hw_counters={"rx_pkts": 10**6, "tx_pkts": 10**6}, **DOWN)
    assert node.doctor("--counter=symbol_error").faults == [critical("link_down", "efa_0:1")]


def test_devices_that_cannot_be_listed_are_unknown(node):
    shutil.rmtree(node.root / "class/infiniband")
    (node.root / "class/infiniband").touch()
    verdict = node.doctor("--judge=hardware")
    assert verdict.status == UNKNOWN and unknown("devices_unknown", "node") in verdict.faults


def test_an_unreadable_rate_matters_only_where_one_is_expected(node):
    profile = node.write_profile()
    node.write("mlx5_1", rate=None)
    assert node.doctor("--judge=hardware").status == OK
    for flag, finding_id in ("--expect-rate=mlx5_1=400", "rate_unknown"), (
            profile, "profile_unchecked"):
        verdict = node.doctor("--judge=hardware", flag)
        assert verdict.status == UNKNOWN and unknown(finding_id, PORT) in verdict.faults, verdict


def test_an_unreadable_counter_is_the_monitors_fault(node):
    node.count("mlx5_1", symbol_error="many")
    verdict = node.doctor()
    assert [(each.id, each.blame) for each in verdict.faults] == [("log_message", "monitor")]
    assert verdict.status == WARNING and "symbol_error" in verdict.summary
    assert node.doctor("--judge=hardware").status == OK


@pytest.mark.parametrize("command", ["0.01 1", "0.01 2", "-f json", "-f prometheus", "profile"])
@pytest.mark.parametrize("flag, named", [
    ("--port=mlx5_0,mlx5_7", "mlx5_7"), ("--counter=state,symbol_eror", "symbol_eror"),
    ("--expect-rate=mlx5_7=400", "mlx5_7")])
def test_every_command_says_that_a_selection_matches_nothing(node, command, flag, named):
    assert named in node.run(flag, *command.split(), status=None).stderr


def test_the_plugin_says_that_a_selection_matches_nothing(node):
    with Collectd(f'{node.option}\nPort "mlx5_0" "mlx5_7"\nCounter "state" "symbol_eror"'
                  ' "rnr_nak_retry_err"', interval=0.05) as collectd:
        collectd.wait_cycles(4)
    assert "mlx5_7" in collectd.log and collectd.log.count("symbol_eror") == 1
    # One configuration serves a cluster, whose other nodes may have this one.
    assert "rnr_nak_retry_err" not in collectd.log


# Proportion and advice.

@pytest.mark.parametrize("rate, errors, seconds, status", [
    ("400 Gb/sec (4X NDR)", 1, 0, OK), ("400 Gb/sec (4X NDR)", 1000, 50 * MINUTE, OK),
    ("40 Gb/sec (4X QDR)", 1000, 50 * MINUTE, WARNING),
    ("40 Gb/sec (4X QDR)", 60000, 5 * MINUTE, CRITICAL)])
def test_symbol_errors_are_judged_against_the_links_speed(tmp_path, rate, errors, seconds, status):
    node = Node(tmp_path, rails=0)
    node.add_adapter("mlx5_0", rate=rate)
    node.recall()
    node.state.let_pass(seconds)
    node.count("mlx5_0", symbol_error=errors)
    verdict = node.recall()
    assert verdict.status == status, verdict
    assert [each.id for each in verdict.faults] == ["bit_error_rate"] * (status != OK)


@pytest.mark.parametrize("errors, rate, words", [
    (65535, HDR, "at least 65535 .* or more at 200 Gb/s"), (5000, None, "an assumed 100 Gb/s")])
def test_a_bit_error_rate_says_what_it_does_not_know(tmp_path, errors, rate, words):
    node = Node(tmp_path, rails=0)
    node.add_adapter("mlx5_0", rate=rate)
    node.recall()
    node.state.let_pass(5 * MINUTE)
    node.count("mlx5_0", symbol_error=errors)
    assert re.search(words, node.recall().only("bit_error_rate")["evidence"])


def test_advice_to_clear_a_counter_warns_of_what_is_lost(node):
    node.count("mlx5_1", link_downed=255)
    fix = node.doctor().only("counter_saturated")["fix"]
    assert re.search(r"perfquery .*-C mlx5_1 -P 1", fix)
    assert re.search("history|other tools", fix)


# The output.

@pytest.fixture
def troubled(tmp_path):
    """The worst of its three faults is on the port that comes last."""
    node = Node(tmp_path)
    node.write("mlx5_0", rate=HALF_WIDTH)
    node.write("mlx5_1", None, fw_ver=OLD_FIRMWARE)
    node.write("mlx5_3", **DOWN)
    return node


def test_the_first_line_has_the_worst_finding_and_the_count_and_ports_of_the_rest(troubled):
    line = troubled.run("doctor", 0, status=2).stdout.splitlines()[0]
    assert re.fullmatch(r"RDMA CRITICAL - mlx5_3:1: .*down.*\b2 more.*mlx5_0:1.*mlx5_1:1.*", line)
    assert line == f"RDMA CRITICAL - {troubled.doctor().summary}"
    quiet = troubled.run("doctor", 0, "--quiet", status=2)
    assert (quiet.stdout, quiet.stderr) == (f"{line}\n", "")


def test_the_first_line_tells_of_a_lost_adapter_once(tmp_path):
    node = Node(tmp_path)
    profile = node.write_profile()
    node.pull("mlx5_0")
    node.recall()
    node.pull("mlx5_1")
    assert node.recall(profile).summary.endswith(" (and 1 more: ports_missing)")
    profile = node.write_profile(node.profile.read_text().replace("count = 4", "count = 3"))
    assert re.fullmatch(r"mlx5_1:1: the port is gone[^(]*", node.recall(profile).summary)


def test_the_first_line_stays_short_however_much_is_wrong(tmp_path):
    node = Node(tmp_path, rails=0)
    for number in range(40):
        node.add_adapter(f"mlx5_{number}", f"0000:{number:02x}:00.0", pma=False, **DOWN)
    summary = node.doctor().summary
    assert "39 more" in summary and len(summary) <= 200


def test_what_is_not_judged_is_reported_but_is_not_the_reason(node):
    node.recall()
    node.count("mlx5_0", out_of_buffer=4)
    node.write("mlx5_1", rate=HALF_WIDTH)
    verdict = node.recall("--judge=hardware")
    assert verdict.summary.startswith("mlx5_1:1: ")
    assert [verdict.only(name)["judged"] for name in ("fewer_lanes", "counter_rose")] == [
        True, False]
    assert node.recall("--judge=traffic").summary.startswith("mlx5_0:1: out_of_buffer")


def test_critical_goes_before_unknown_and_that_before_a_warning(node):
    node.write("mlx5_1", rate=HALF_WIDTH)
    assert node.doctor("--collect=+mad").status == UNKNOWN
    node.write("mlx5_1", **DOWN)
    assert node.doctor("--collect=+mad").status == CRITICAL


def test_a_healthy_port_takes_one_line_unless_verbose(node):
    first, *rest = filter(None, node.run("doctor", 0.01).stdout.splitlines())
    assert first.startswith("RDMA OK - 2 of 2 ports")
    assert [line.split()[0] for line in rest] == ["mlx5_0:1", "mlx5_1:1"]
    assert all("400 Gb/s" in line for line in rest)
    verbose = node.run("doctor", 0.01, "--verbose").stdout
    assert verbose.startswith("RDMA OK - 2 of 2 ports") and verbose.count("from sysfs") == 2
    assert "64 bits" in verbose and "width" not in verbose.lower()


def test_a_faulty_port_shows_what_a_technician_needs(troubled):
    facts = {"pci_address": "0000:14:00.0", "guid": "0x0c42a10300010004", "firmware": FIRMWARE}
    text = troubled.run("doctor", 0, status=2).stdout
    paragraph, = re.findall(r"^mlx5_3:1\n(?:  .*\n)+", text, re.M)
    assert all(fact in paragraph for fact in facts.values()) and "cable" in paragraph
    assert facts.items() <= troubled.doctor().only("link_down").items()


@pytest.mark.parametrize("flag", ["--colect=port", "--profile=/nonexistent", "--timeout=soon"])
def test_a_refusal_has_a_first_line_too(node, flag):
    assert re.fullmatch(r"RDMA UNKNOWN - .+\n",
                        node.run(flag, "doctor", 0, "--quiet", status=3).stdout)


def test_text_from_outside_stays_text(tmp_path):
    node = Node(tmp_path, rails=2)
    node.add_adapter('a"b\\%s\x1b[2J\nRDMA OK', firmware='1"\\%n\x1b[0m\r|', rate=HALF_WIDTH)
    (node.device("mlx5_1") / "fw_ver").write_bytes(b"28.\xff\xfe\n")
    assert '1"\\%n' in "".join(each.get("firmware", "") for each in node.recall().details)
    text = node.run("doctor", 0, "--verbose", status=1).stdout
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)
    assert len(re.findall("^RDMA ", text, re.M)) == 1
    assert node.run("doctor", 0, "--quiet", status=1).stdout.count("\n") == 1
    # The state has held such text, and still opens.
    assert not {"state_file", "port_gone"} & node.recall().ids


def test_a_verdict_that_cannot_be_written_is_not_ok(node):
    with open("/dev/full", "w") as full:
        rdmastat(f"--sysfs-root={node.root}", "doctor", 0, stdout=full, status=3)


def test_a_root_that_is_missing_is_not_ok(tmp_path):
    assert Verdict(f"--sysfs-root={tmp_path / 'absent'}", 0).status == UNKNOWN
