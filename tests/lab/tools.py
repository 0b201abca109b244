# SPDX-License-Identifier: MIT
"""Readings that owe nothing to the plugin: perfquery, rdma and sysfs."""
import json
import re
from pathlib import Path

from .common import run

PERFQUERY_NAMES = {
    "SymbolErrorCounter": "symbol_error",
    "LinkErrorRecoveryCounter": "link_error_recovery",
    "LinkDownedCounter": "link_downed",
    "PortRcvErrors": "port_rcv_errors",
    "PortRcvRemotePhysicalErrors": "port_rcv_remote_physical_errors",
    "PortRcvSwitchRelayErrors": "port_rcv_switch_relay_errors",
    "PortXmitDiscards": "port_xmit_discards",
    "PortXmitConstraintErrors": "port_xmit_constraint_errors",
    "PortRcvConstraintErrors": "port_rcv_constraint_errors",
    "LocalLinkIntegrityErrors": "local_link_integrity_errors",
    "ExcessiveBufferOverrunErrors": "excessive_buffer_overrun_errors",
    "VL15Dropped": "VL15_dropped",
    "PortXmitData": "port_xmit_data",
    "PortRcvData": "port_rcv_data",
    "PortXmitPkts": "port_xmit_packets",
    "PortRcvPkts": "port_rcv_packets",
    "PortXmitWait": "port_xmit_wait",
    "PortUnicastXmitPkts": "unicast_xmit_packets",
    "PortUnicastRcvPkts": "unicast_rcv_packets",
    "PortMulticastXmitPkts": "multicast_xmit_packets",
    "PortMulticastRcvPkts": "multicast_rcv_packets",
}


def perfquery(device, port=1, extended=False):
    """PortCounters or PortCountersExtended, by sysfs name. Data is in 4-byte words."""
    text = run("perfquery", "-C", device, "-P", port, "-t", 5000, *(["-x"] if extended else []))
    return {PERFQUERY_NAMES[name]: int(value)
            for name, value in re.findall(r"^(\w+):\.*(\d+)$", text, re.MULTILINE)
            if name in PERFQUERY_NAMES}


def rdma(*words):
    """The parsed output of `rdma -j WORDS`."""
    return json.loads(run("rdma", "-j", *words))


def _numbers(entry):
    return {key: value for key, value in entry.items() if key not in ("ifindex", "ifname", "port")}


def rdma_statistic(device, port=1):
    """A port's driver counters, and the optional ones that are on."""
    entry, = rdma("statistic", "show", "link", f"{device}/{port}")
    return _numbers(entry)


def rdma_resource(device):
    """How many QPs, CQs, MRs and other resources a device has."""
    entry, = rdma("resource", "show", device)
    return _numbers(entry)


def sysfs_counters(device, port=1, folder="counters"):
    """The files in a port's `counters` or `hw_counters`; with port 0, in the device's."""
    path = Path("/sys/class/infiniband", device, f"ports/{port}" if port else "", folder)
    return {file.name: int(file.read_text()) for file in path.iterdir() if file.name != "lifespan"}
