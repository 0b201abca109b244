# SPDX-License-Identifier: MIT
"""Readings of what is under a port that owe nothing to the plugin: ethtool, dcb, lspci, devlink."""
import json
import os
import re
import socket
import struct

from .common import run

# From Linux 6.12's genetlink.h and ethtool_netlink.h, for what ethtool 6.1 cannot show.
NETLINK_GENERIC, NLMSG_ERROR, NLM_F_REQUEST, NLA_F_NESTED = 16, 2, 1, 1 << 15
CONTROLLER, GET_FAMILY, FAMILY_ID, FAMILY_NAME = 16, 3, 1, 2
HEADER, HEADER_NAME, HEADER_FLAGS, FLAG_STATS = 1, 2, 3, 1 << 2
LINKSTATE_GET, LINKSTATE_DOWN_COUNT = 6, 7
EEPROM_GET, EEPROM_OFFSET, EEPROM_LENGTH, EEPROM_PAGE, EEPROM_ADDRESS = 31, 2, 3, 4, 6
EEPROM_DATA = 7


def _fields(text):
    """Lines of the form `name: value`. The name ends at the first colon that a space follows."""
    return dict(re.findall(r"^\s*(\S.*?)\s*: (.*?)\s*$", text, re.MULTILINE))


def _ethtool_json(*words):
    entry, = json.loads(run("ethtool", "--json", *words))
    del entry["ifname"]
    return entry


def _pack(attributes):
    return b"".join(struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)
                    for kind, value in attributes.items())


def _ask(family, command, attributes):
    body = struct.pack("BBH", command, 1, 0) + _pack(attributes)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC) as channel:
        channel.send(struct.pack("IHHII", 16 + len(body), family, NLM_F_REQUEST, 1, 0) + body)
        reply = channel.recv(1 << 16)
    kind, error = struct.unpack_from("4xH10xi", reply)
    if kind == NLMSG_ERROR:
        raise OSError(-error, os.strerror(-error))
    found, at = {}, 20
    while at < len(reply):
        size, kind = struct.unpack_from("HH", reply, at)
        found[kind] = reply[at + 4:at + size]
        at += size + -size % 4
    return found


def _ask_ethtool(interface, command, attributes):
    family, = struct.unpack("H", _ask(CONTROLLER, GET_FAMILY,
                                      {FAMILY_NAME: b"ethtool\0"})[FAMILY_ID])
    header = {HEADER_NAME: f"{interface}\0".encode()}
    if command == LINKSTATE_GET:
        header[HEADER_FLAGS] = struct.pack("I", FLAG_STATS)
    return _ask(family, command, {HEADER | NLA_F_NESTED: _pack(header), **attributes})


def link_down_events(interface):
    """The kernel's count by netlink, or None where it is unset. Linux 6.1 gives EINVAL."""
    count = _ask_ethtool(interface, LINKSTATE_GET, {}).get(LINKSTATE_DOWN_COUNT)
    return count and struct.unpack("I", count)[0]


def ethtool_link(interface):
    """The lines of plain `ethtool`, such as "Speed", and "Link detected" with its reason."""
    return _fields(run("ethtool", interface))


def ethtool_driver(interface):
    return _fields(run("ethtool", "-i", interface))


def ethtool_stats(interface):
    """`ethtool -S`, in the driver's order."""
    lines = run("ethtool", "-S", interface).splitlines()[1:]
    return {name.strip(): int(value) for name, value in (line.rsplit(": ", 1) for line in lines)}


def ethtool_groups(interface):
    """The counters that are set in the IEEE 802.3 MAC and PHY groups, by the standard's names."""
    groups = _ethtool_json("-S", interface, "--groups", "eth-mac", "eth-phy")
    return {**groups["eth-mac"], **groups["eth-phy"]}


def ethtool_pause(interface):
    """`autonegotiate`, `rx` and `tx`, and those of `rx_pause_frames` and its twin that are set."""
    # In JSON, ethtool 6.1 gives every switch as true.
    lines = re.findall(r"^\s*(\w+):\s+(on|off|\d+)$", run("ethtool", "-I", "-a", interface),
                       re.MULTILINE)
    return {name.lower(): int(text) if text.isdigit() else text == "on" for name, text in lines}


def ethtool_fec(interface):
    """The `active` mode, and for each counter that is set its `total` and any `lanes`."""
    entry = _ethtool_json("-I", "--show-fec", interface)
    return {"active": entry["active"][0], **entry.get("statistics", {})}


def ethtool_module(interface):
    """The lines of `ethtool -m`, as text. It reads the module's latched flags too."""
    return _fields(run("ethtool", "-m", interface))


def module_bytes(interface, offset, length, page=0, address=0x50):
    """The kernel's reply to one read. `ethtool -m hex on` prints past the end of short data."""
    return _ask_ethtool(interface, EEPROM_GET, {
        EEPROM_OFFSET: struct.pack("I", offset), EEPROM_LENGTH: struct.pack("I", length),
        EEPROM_PAGE: bytes([page]), EEPROM_ADDRESS: bytes([address])})[EEPROM_DATA]


def dcb_pfc(interface):
    """The mask `pfc`, and by priority the frames sent (`requests`) and received (`indications`)."""
    entry = json.loads(run("dcb", "-j", "-s", "pfc", "show", "dev", interface))
    return {"pfc": sum(on << priority for priority, on in enumerate(entry["prio_pfc"])),
            "requests": entry["requests"], "indications": entry["indications"]}


def dcb_dscp(interface):
    """Priorities by DSCP value."""
    return dict(json.loads(run("dcb", "-j", "-N", "app", "show", "dev", interface))
                .get("dscp_prio", []))


def lspci_links(address):
    """What `lspci -vv` says of each device in this one's domain, by address, from the top.

    Speeds are in GT/s, or None if unknown. lspci calls only a link's lower end `downgraded`, and
    does so whenever it runs below that end's own maximum.
    """
    links = {}
    text = run("lspci", "-D", "-n", "-vv", "-s", f"{str(address).split(':')[0]}::")
    for entry in text.strip().split("\n\n"):
        link = links[entry.split()[0]] = {"downgraded": "(downgraded)" in entry,
                                          "aer": "Advanced Error Reporting" in entry}
        for register, prefix in ("LnkCap", "max_"), ("LnkSta", ""):
            speed, width = re.search(rf"{register}:.*Speed (?:([\d.]+)GT/s|unknown).*Width x(\d+)",
                                     entry).groups()
            link.update({f"{prefix}speed": speed and float(speed), f"{prefix}width": int(width)})
    return links


def devlink_health():
    """(state, errors, recoveries) by reporter's name, by the handle of an instance or a port."""
    handles = json.loads(run("devlink", "-j", "health", "show"))["health"]
    return {handle: {entry["reporter"]: (entry["state"], entry["error"], entry["recover"])
                     for entry in entries} for handle, entries in handles.items()}
