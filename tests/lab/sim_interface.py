# SPDX-License-Identifier: MIT
"""A network interface of the simulated adapter. docs/lab.md lists its knobs."""
import collections

from .common import run
from .simhca import DEBUGFS, key_lines, load, read_status, write_request

# The driver's operations by the kernel's names, in the order of the module's `enum sim_call`.
CALLS = (
    "get_link_ksettings", "get_drvinfo", "get_sset_count", "get_strings", "get_ethtool_stats",
    "get_link_ext_state", "get_link_ext_stats", "get_pauseparam", "get_pause_stats",
    "get_fecparam", "get_fec_stats", "get_eth_phy_stats", "get_eth_mac_stats", "get_module_info",
    "get_module_eeprom", "get_module_eeprom_by_page", "ieee_getpfc", "ieee_setpfc",
)
# What mlx5's enhanced IPoIB has.
IPOIB_CALLS = CALLS[:5]

# The counters of ethtool's netlink and of DCB, and how many lanes or priorities each can have.
STANDARD_COUNTERS = {
    **dict.fromkeys("""
        rx_pause_frames tx_pause_frames link_down_events SymbolErrorDuringCarrier
        FramesTransmittedOK FramesReceivedOK FrameCheckSequenceErrors AlignmentErrors
        OctetsTransmittedOK OctetsReceivedOK MulticastFramesXmittedOK BroadcastFramesXmittedOK
        MulticastFramesReceivedOK BroadcastFramesReceivedOK InRangeLengthErrors
        OutOfRangeLengthField FrameTooLongErrors""".split(), 0),
    **dict.fromkeys(["corrected_blocks", "uncorrectable_blocks", "corrected_bits", "pfc_requests",
                     "pfc_indications"], 8),
}

DOWN_REASONS = (
    "autoneg", "link_training_failure", "link_logical_mismatch", "bad_signal_integrity",
    "no_cable", "cable_issue", "eeprom_issue", "calibration_failure", "power_budget_exceeded",
    "overheat", "module",
)
NOT_SET = 0xffffffff
KNOB_WORDS = {
    "down_reason": {None: NOT_SET, **{word: number for number, word in enumerate(DOWN_REASONS)}},
    "fec": {None: 0, "off": 1 << 2, "rs": 1 << 3, "baser": 1 << 4, "llrs": 1 << 5},
    "module_read_limit": {None: NOT_SET},
}

HALF_PAGE = 128
ModuleRead = collections.namedtuple("ModuleRead", "address bank page offset length")


def _mask(calls):
    return sum(1 << CALLS.index(call) for call in set(calls))


def _counter_lines(verb, values):
    return "".join(f"counter/unset/{name}=0\n" if value is None
                   else f"counter/{verb}/{name}={value:d}\n" for name, value in values.items())


class SimInterface:
    """One simulated network interface, up and with a carrier. Further keywords are knobs.

    Counter values are given as keywords, or as a dictionary for names that are no identifiers.
    """

    def __init__(self, name, *, driver="simhca", ethtool_driver=None, function=None,
                 port_name=None, reports_lanes=False, representor=False, ipoib_port=None, lacks=(),
                 stats=(), fillers=0, **knobs):
        self.name, self.driver, self.function = name, driver, function or name
        self._folder = DEBUGFS / "interfaces" / name
        self._stat_names = set()
        lacks = set(lacks)
        if representor:
            lacks.add("get_link_ksettings")
        if ipoib_port:
            lacks.update(set(CALLS) - set(IPOIB_CALLS))
        load()
        write_request(self._folder.parent / "create", key_lines({
            "name": name, "driver": driver, "ethtool_driver": ethtool_driver,
            "function": self.function, "port_name": port_name, "reports_lanes": reports_lanes,
            "lacks": _mask(lacks), "ipoib_port": ipoib_port}))
        self.set(**knobs)
        self.load_stats(stats, fillers)
        run("ip", "link", "set", name, "up")

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def __str__(self):
        return self.name

    def close(self):
        if self._folder.exists():
            write_request(self._folder.parent / "remove", self._folder.name)

    def rename(self, name):
        """Linux 6.1 renames only an interface that is down, so the carrier is lost once."""
        run("ip", "link", "set", self.name, "down")
        run("ip", "link", "set", self.name, "name", name, "up")
        self.name = name

    def set(self, **knobs):
        """Set knobs. This needs no RTNL, and only a change of `carrier` raises an event."""
        self._request(key_lines({key: KNOB_WORDS.get(key, {}).get(value, value)
                                 for key, value in knobs.items()}))

    def renegotiate(self, **knobs):
        """Lose the carrier and have it back at once, as when the speed changes."""
        self.set(carrier=False)
        self.set(carrier=True, **knobs)

    def delay(self, seconds, *calls):
        """Make these calls, by default all of CALLS, sleep under the RTNL."""
        self.set(delayed=_mask(calls or CALLS), delay_us=round(seconds * 1e6))

    def hang(self, *calls):
        """Block these calls, by default all, until release(). The first one keeps the RTNL."""
        self.set(hang=_mask(calls or CALLS))

    def release(self):
        """End hangs and delays."""
        if self._folder.exists():
            self.set(hang=0, delay_us=0)

    def fail(self, *calls):
        """Make just these calls give EIO or, where they can return no error, fill in nothing."""
        self.set(fail=_mask(calls))

    def calls(self):
        """A Counter of the calls so far, the kernel's own included. Subtract an earlier one."""
        return +collections.Counter({CALLS[int(number)]: count for number, count
                                     in read_status(self._folder, "calls/").items()})

    def ethtool_calls(self):
        """How often anyone, the kernel included, has asked the driver for the link's settings."""
        return self.calls()["get_link_ksettings"]

    def waiting(self):
        return read_status(self._folder)["waiting"]

    def load_stats(self, names, fillers=0, after=None, calls=1):
        """Replace the names of `ethtool -S`. A dictionary also sets their values, at once.

        With `after`, the change waits for so many `calls` of that operation, counted from when
        the change before it took place.
        """
        self._stat_names.update(names)
        trigger = f"{CALLS.index(after)},{calls}" if after else "0,0"
        self._request(f"layout/start={fillers},{trigger}\n"
                      + "".join(f"layout/name={name}\n" for name in names)
                      + _counter_lines("set", names if isinstance(names, dict) else {}))

    def set_stats(self, values=(), **named):
        self._change_stats("set", dict(values, **named))

    def add_stats(self, values=(), **named):
        self._change_stats("add", dict(values, **named))

    def stat_rates(self, values=(), **named):
        """Make counts rise steadily, by so much a second."""
        self._change_stats("rate", dict(values, **named))

    def set_standard(self, **values):
        """Set STANDARD_COUNTERS. A list is by lane or priority, and None unsets."""
        self._change_standard("set", values)

    def add_standard(self, **values):
        self._change_standard("add", values)

    def standard_rates(self, **values):
        self._change_standard("rate", values)

    def plug(self, pages, second_address=None, after_reads=0):
        """Put a module in the cage, in place of any other, now or after so many more reads.

        `pages` has the bytes at I2C address 0x50 by page: 256 for page 0, and for any other the
        128 from offset 128. `second_address` has the 256 at 0x51.
        """
        lines = ["module/start=\n"]
        memory = {(0x50, page): data for page, data in pages.items()}
        if second_address is not None:
            memory[0x51, 0] = second_address
        for (address, page), data in memory.items():
            start = HALF_PAGE if page else 0
            if start + len(data) != 2 * HALF_PAGE:
                raise ValueError(f"page {page:#x} at {address:#x} has {len(data)} bytes")
            lines += [f"module/half/{address}/{page}/{start + at}={data[at:at + HALF_PAGE].hex()}\n"
                      for at in range(0, len(data), HALF_PAGE)]
        self._request("".join(lines) + f"module/swap={after_reads}\n")

    def unplug(self, after_reads=0):
        self.plug({}, after_reads=after_reads)

    def module_reads(self):
        """A Counter of each ModuleRead that was asked of the cage, answered or not."""
        return collections.Counter({ModuleRead(*bytes.fromhex(key)): count for key, count
                                    in read_status(self._folder, "module_reads/").items()})

    def module_bytes_read(self):
        """The set of (address, page, offset) that those reads cover."""
        return {(read.address, read.page, read.offset + at)
                for read in self.module_reads() for at in range(read.length)}

    def forget_module_reads(self):
        self._request("module/forget_reads=\n")

    def _change_stats(self, verb, values):
        if unknown := values.keys() - self._stat_names:
            raise KeyError(f"{self.name} has never had {sorted(unknown)}")
        self._request(_counter_lines(verb, values))

    def _change_standard(self, verb, values):
        flat = {}
        for name, value in values.items():
            lanes = [f"standard/{name}/{lane}" for lane in range(STANDARD_COUNTERS[name])]
            flat.update(dict.fromkeys(lanes if verb == "set" else []))
            if isinstance(value, (list, tuple)):
                flat.update({lanes[lane]: count for lane, count in enumerate(value)})
            else:
                flat[f"standard/{name}"] = value
        self._request(_counter_lines(verb, flat))

    def _request(self, text):
        write_request(self._folder / "set", text)
