# SPDX-License-Identifier: MIT
"""The memory of optical modules and cables, for saved trees and for the simulated interface.

    module = Qsfp(serial="A1").set(rx_power={3: 0.02})
    module.save(tree, "eth0")    # or module.plug_into(interface)

Values are in degrees Celsius, volts, milliamperes and milliwatts. Each lane's differ.
"""
import struct

STEPS = {"temperature": 256, "supply": 10000, "bias": 500, "tx_power": 10000, "rx_power": 10000}
LANE_MONITORS = ("bias", "tx_power", "rx_power")
# The high alarm, low alarm, high warning and low warning.
THRESHOLDS = {"temperature": (75, -10, 70, 0), "supply": (3.63, 2.97, 3.465, 3.135),
              "bias": (13, 3, 11, 5), "tx_power": (3.4, 0.07, 1.7, 0.14),
              "rx_power": (3.2, 0.04, 2.1, 0.09)}
SECOND = "the second address"


class Module:
    """A healthy module. `bytes_at` maps (page, offset) to a byte or bytes that replace its own."""

    bias_scale = 1

    def __init__(self, vendor="Acme Optics", part="AO-100", serial="SN0001", bytes_at=None):
        self.memory = {page: bytearray(256) for page in self.PAGES}
        self.identity = vendor, part, serial
        self.values = {}
        for offset, text in zip(self.TEXTS, self.identity):
            self.put({(0, offset): text.encode("latin-1").ljust(16)})
        self.put(self.FIXED)
        lanes = range(1, self.LANES + 1)
        self.set(temperature=41.5, supply=3.2875,
                 bias={lane: 6 + lane / 5 for lane in lanes},
                 tx_power={lane: 1 + lane / 100 for lane in lanes},
                 rx_power={lane: 0.8 + lane / 100 for lane in lanes})
        self.set_thresholds(**THRESHOLDS)
        self.put(bytes_at or {})

    def put(self, bytes_at):
        for (page, offset), data in bytes_at.items():
            data = bytes([data]) if isinstance(data, int) else data
            self.memory[page][offset:offset + len(data)] = data
        return self

    def set(self, **values):
        """A lane monitor takes a dictionary by lane, or one number for all lanes."""
        for monitor, value in values.items():
            page, offset = self.VALUES[monitor]
            if monitor not in LANE_MONITORS:
                value = {None: value}
            elif not isinstance(value, dict):
                value = dict.fromkeys(range(1, self.LANES + 1), value)
            for lane, number in value.items():
                self.put({(page, offset + 2 * ((lane or 1) - 1)): self._word(monitor, number)})
                self.values[monitor, lane] = number
        return self

    def set_thresholds(self, **thresholds):
        return self.put({self.LIMITS[monitor]: b"".join(self._word(monitor, each) for each in four)
                         for monitor, four in thresholds.items()})

    def without(self, *pages):
        """As through a driver that cannot reach these."""
        for page in pages:
            del self.memory[page]
        return self

    def text(self):
        """The file of a saved tree."""
        return "".join(f"51 00 00 {data.hex()}\n" if page == SECOND
                       else f"50 {page:02x} 80 {data[128:].hex()}\n" if page
                       else f"50 00 00 {data.hex()}\n" for page, data in self.memory.items())

    def save(self, tree, interface):
        tree.set_interface(interface, module_eeprom=self.text())

    def plug_into(self, interface, **options):
        interface.plug({page: bytes(data[128:] if page else data)
                        for page, data in self.memory.items() if page != SECOND},
                       second_address=self.memory.get(SECOND), **options)

    def _word(self, monitor, number):
        steps = round(number * STEPS[monitor] / (self.bias_scale if monitor == "bias" else 1))
        return struct.pack(">h" if monitor == "temperature" else ">H", steps)


class Qsfp(Module):
    """SFF-8636, revision 2.8."""

    LANES, PAGES, TEXTS = 4, (0, 1, 2, 3), (148, 168, 196)
    FIXED = {(0, 0): b"\x11\x08", (0, 128): b"\x11\xcc", (0, 220): 0x3c}
    VALUES = {"temperature": (0, 22), "supply": (0, 26), "rx_power": (0, 34), "bias": (0, 42),
              "tx_power": (0, 50)}
    LIMITS = {"temperature": (3, 128), "supply": (3, 144), "rx_power": (3, 176), "bias": (3, 184),
              "tx_power": (3, 192)}
    FLAGS = {(0x50, 0, offset) for offset in range(3, 22)}
    PASSIVE_COPPER = {(0, 2): 0x04, (0, 147): 0xa0}
    LOW_POWER = {(0, 93): 0x03}


class Cmis(Module):
    """A QSFP-DD that is ready. Its applications are 8 lanes to 8, 8 to 4, and 4 to 2 twice."""

    LANES, PAGES, TEXTS = 8, (0, 1, 2, 0x11), (129, 148, 166)
    FIXED = {(0, 0): b"\x18\x50\x00\x06", (0, 128): 0x18, (0, 85): 0x01,
             (0, 86): bytes.fromhex("11108801 111c8401 0f1b4211 ff"), (1, 176): b"\x01\x01\x05",
             (0x11, 128): b"\x44" * 4, (0x11, 206): b"\x10" * 8}
    VALUES = {"temperature": (0, 14), "supply": (0, 16), "tx_power": (0x11, 154),
              "bias": (0x11, 170), "rx_power": (0x11, 186)}
    LIMITS = {"temperature": (2, 128), "supply": (2, 136), "tx_power": (2, 176), "bias": (2, 184),
              "rx_power": (2, 192)}
    FLAGS = ({(0x50, 0, offset) for offset in range(8, 14)}
             | {(0x50, 0x11, offset) for offset in range(134, 154)})
    PASSIVE_COPPER = {(0, 2): 0x80, (0, 212): 0x0a}
    LOW_POWER = {(0, 3): 0x02, (0x11, 128): b"\x11" * 4}

    def __init__(self, *arguments, bias_scale=1, bytes_at=None, **identity):
        self.bias_scale = bias_scale
        monitors = bytes([0x03, 0x07 | (1, 2, 4).index(bias_scale) << 3])
        super().__init__(*arguments, bytes_at={(1, 159): monitors, **(bytes_at or {})}, **identity)


class Sfp(Module):
    """SFF-8472, internally calibrated."""

    LANES, PAGES, TEXTS = 1, (0, SECOND), (20, 40, 68)
    FIXED = {(0, 0): b"\x03\x04\x07", (0, 92): b"\x68\x80\x08"}
    VALUES = {monitor: (SECOND, 96 + 2 * at) for at, monitor in enumerate(STEPS)}
    LIMITS = {monitor: (SECOND, 8 * at) for at, monitor in enumerate(STEPS)}
    FLAGS = {(0x51, 0, offset) for offset in range(112, 118)}
    PASSIVE_COPPER = {(0, 8): 0x04, (0, 92): 0}

    def calibrate(self, rx_power, **lines):
        """Five coefficients from the fourth power down, and each other's slope and offset."""
        order = ("bias", "tx_power", "temperature", "supply")
        return self.put({(0, 92): 0x58, (SECOND, 56): struct.pack(">5f", *rx_power) + b"".join(
            struct.pack(">Hh", round(256 * lines[name][0]), lines[name][1]) for name in order)})


def optics_of(samples, device, member=None):
    """A device's identity, values and levels in a JSON report; the last two by (monitor, lane)."""
    identity, values, levels = None, {}, {}
    for sample in samples:
        if (sample["scope"], sample.get("device"), sample.get("member")) != (
                "optics", device, member):
            continue
        lane = int(sample["lane"]) if "lane" in sample else None
        if sample["name"] == "optics_info":
            identity = tuple(sample.get(key, "") for key in ("vendor", "part", "serial"))
        elif sample["name"] == "optics_out_of_range":
            levels[sample["monitor"], lane] = sample["value"]
        else:
            values[sample["name"].removeprefix("optics_"), lane] = sample["value"]
    return identity, values, levels
