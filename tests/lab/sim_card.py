# SPDX-License-Identifier: MIT
"""A card on a software PCI bus, with its sensors and health reporters. See docs/lab.md."""
import itertools
from pathlib import Path

from .simhca import DEBUGFS, key_lines, load, read_status, write_request

# In GT/s, in the order of the registers' codes.
SPEEDS = (None, 2.5, 5, 8, 16, 32, 64)
ROOT_BUS = 0x10

# Bits of the AER status registers, by their names in sysfs.
CORRECTABLE = {"RxErr": 0, "BadTLP": 6, "BadDLLP": 7, "Rollover": 8, "Timeout": 12}
UNCORRECTABLE = {"DLP": 4, "SDES": 5, "TLP": 12, "FCP": 13, "CmpltTO": 14, "CmpltAbrt": 15,
                 "UnxCmplt": 16, "RxOF": 17, "MalfTLP": 18, "ECRC": 19, "UnsupReq": 20}


def _free_domain():
    return next(domain for domain in itertools.count(1)
                if not Path(f"/sys/class/pci_bus/{domain:04x}:{ROOT_BUS:02x}").exists())


def _sensor_keys(number, values):
    return {f"sensor/{number - 1}/{file}": value for file, value in values.items()}


class SimCard:
    """A root port, perhaps a switch, and an adapter. Each is given as (GT/s, lanes) at most."""

    def __init__(self, *, root=(32, 16), upstream=None, downstream=None, adapter=(32, 16),
                 functions=1, without_aer=(), numa_node=None, sensors=(), hwmon_name="mlx5",
                 devlink=False):
        switch = {}
        if upstream or downstream:
            switch = {"upstream": upstream or downstream, "downstream": downstream or upstream}
        bridges = ["root", *switch]
        self._functions = ["adapter", *(f"function{number}" for number in range(1, functions))]
        maxima = {"root": root, **switch, **dict.fromkeys(self._functions, adapter)}
        self._places = list(maxima)
        self._links = {"adapter": [bridges[-1], *self._functions]}
        if switch:
            self._links["upstream"] = ["root", "upstream"]

        self._domain = _free_domain()
        self.addresses = {
            place: f"{self._domain:04x}:{ROOT_BUS + min(at, len(bridges)):02x}:00."
                   f"{max(at - len(bridges), 0)}" for at, place in enumerate(maxima)}
        self.address = self.addresses["adapter"]
        self._folder = DEBUGFS / "cards" / self.address

        keys = {"name": self.address, "domain": self._domain, "numa_node": numa_node,
                "has_switch": bool(switch), "functions": functions, "has_devlink": devlink,
                "hwmon_name": hwmon_name}
        for place, (speed, width) in maxima.items():
            keys |= self._keys(place, max_speed=SPEEDS.index(speed), max_width=width, has_aer=True)
        for place in without_aer:
            keys |= self._keys(place, has_aer=False)
        for ends in self._links.values():
            speeds, widths = zip(*(maxima[end] for end in ends))
            keys |= self._link_keys(ends, min(speeds, key=SPEEDS.index), min(widths))
        for number, values in enumerate(sensors, 1):
            keys |= _sensor_keys(number, values)
        load()
        write_request(self._folder.parent / "create", key_lines(keys))
        self._closed = False

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def __str__(self):
        return self.address

    def close(self):
        """Remove the card. Its bus stays until the last device or interface on it has gone."""
        # A later card may have been given the same address.
        if not self._closed and self._folder.exists():
            write_request(self._folder.parent / "remove", self.address)
        self._closed = True

    def sysfs(self, place="adapter"):
        return Path("/sys/bus/pci/devices", self.addresses[place])

    @property
    def devlink_port(self):
        """The handle that has the reporter `tx`."""
        nested = f"mlx5_core.eth.{self._domain}"
        return f"auxiliary/{nested}/65535" if (self.sysfs() / nested).exists() \
            else f"pci/{self.address}/65535"

    def set(self, **knobs):
        write_request(self._folder / "set", key_lines(knobs))

    def train(self, speed, width, link="adapter"):
        """Set both ends of the link above "adapter" or "upstream"."""
        self.set(**self._link_keys(self._links[link], speed, width))

    def show_link(self, place, speed, width):
        """Set what one device says of its link, whatever the other end says."""
        self.set(**self._link_keys([place], speed, width))

    def raise_error(self, name, at="adapter", fatal=False, times=1):
        """Raise an error of CORRECTABLE or UNCORRECTABLE, and wait until the kernel has seen it."""
        if name in CORRECTABLE and not fatal:
            severity, bit = "correctable", CORRECTABLE[name]
        else:
            severity, bit = "fatal" if fatal else "nonfatal", UNCORRECTABLE[name]
        line = key_lines(self._keys(at, **{f"error/{severity}": 1 << bit}))
        write_request(self._folder / "set", line * times)

    def aer_counts(self, place="adapter"):
        """The kernel's counts that are not 0. A name's fatal and other errors are added up."""
        counts = {}
        for file in self.sysfs(place).glob("aer_dev_*"):
            for name, count in map(str.split, file.read_text().splitlines()):
                counts[name] = counts.get(name, 0) + int(count)
        return {name: count for name, count in counts.items() if count}

    def set_sensor(self, number, **values):
        """Sensors are numbered from 1, as their files are."""
        self.set(**_sensor_keys(number, values))

    def sensor_calls(self):
        return read_status(self._folder, "sensors/")

    def waiting(self):
        """How many reads of a sensor are hung now."""
        return read_status(self._folder)["waiting"]

    def report(self, reporter, recovers=False):
        """Raise an error on "fw", "fw_fatal" or "tx", and say how the kernel's recovery ends."""
        self.set(**{f"health/{reporter}/error": recovers})

    def heal(self, reporter):
        self.set(**{f"health/{reporter}/healthy": True})

    def health_calls(self):
        """The dumps, diagnoses, recoveries and tests that user space has caused."""
        return read_status(self._folder, "health/")

    def hold_devlink(self):
        """Hold the instance's lock until release(). Meanwhile report() and heal() are refused."""
        self.set(**{"health/hold_lock": True})

    def release(self):
        """Let go of the lock and of hung sensors."""
        self.set(hang_sensors=False, **{"health/hold_lock": False} if self.health_calls() else {})

    def _keys(self, place, **values):
        return {f"device/{self._places.index(place)}/{key}": value for key, value in values.items()}

    def _link_keys(self, places, speed, width):
        return {key: value for place in places
                for key, value in self._keys(place, speed=SPEEDS.index(speed), width=width).items()}
