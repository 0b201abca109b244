# SPDX-License-Identifier: MIT
"""Cluster nodes as saved trees, and what `rdmastat doctor` says of them."""
import collections
import contextlib
import functools
import json
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .common import PATIENCE, wait_until
from .ethernet_tree import LINK_LOCAL, ROUTABLE, EthernetTree
from .ethtool_names import mlx5
from .pcie_tree import GEN5, PciTree
from .rdmastat import RDMASTAT
from .simhca import PMA_FIELDS

STATUSES = OK, WARNING, CRITICAL, UNKNOWN = "OK", "WARNING", "CRITICAL", "UNKNOWN"
MINUTE, HOUR, DAY = 60, 3600, 86400

BOARD, FIRMWARE = "MT_0000000838", "28.39.1002"
NDR, HALF_WIDTH, HDR = "400 Gb/sec (4X NDR)", "200 Gb/sec (2X NDR)", "200 Gb/sec (4X HDR)"
# Files are written in order, and a daemon must never see an active port with a down one's rate.
UP = {"rate": NDR, "phys_state": "5: LinkUp", "state": "4: ACTIVE"}
DOWN = {"state": "1: DOWN", "phys_state": "2: Polling", "rate": "10 Gb/sec (4X SDR)"}
TERABYTES = {"port_xmit_data": 10**12, "port_rcv_data": 10**12}
NO_TRAFFIC = dict.fromkeys(TERABYTES, 0)
UNCABLED = {**DOWN, "lid": "0xffff", "counters": NO_TRAFFIC}
ROCE = {"link_layer": "Ethernet", "rate": HALF_WIDTH, "lid": None, "board": "MT_0000000834"}
DRIVER_COUNTERS = ("out_of_buffer", "local_ack_timeout_err", "np_cnp_sent", "req_cqe_flush_error")

Finding = collections.namedtuple("Finding", "id severity blame subject")


def critical(finding_id, subject, blame="hardware"):
    return Finding(finding_id, "critical", blame, subject)


def warning(finding_id, subject, blame="hardware"):
    return Finding(finding_id, "warning", blame, subject)


def unknown(finding_id, subject):
    return Finding(finding_id, "unknown", "monitor", subject)


class Verdict:
    """One run of `doctor --format json`, whose exit status must agree with it."""

    def __init__(self, *words, **popen):
        done = subprocess.run([RDMASTAT, "doctor", "--format=json", *map(str, words)],
                              capture_output=True, encoding="utf-8", timeout=PATIENCE, **popen)
        self.text = done.stdout + done.stderr
        assert done.stdout, self.text
        report = json.loads(done.stdout)
        self.status, self.summary, self.details = (
            report[key] for key in ("status", "summary", "findings"))
        assert done.returncode == STATUSES.index(self.status), self.text
        assert all(each["evidence"] and "fix" in each for each in self.details), self.text
        self.findings = [Finding(*(each[key] for key in Finding._fields)) for each in self.details]
        self.faults = sorted(each for each in self.findings if each.severity != "note")
        # A refusal and a logged message are their own advice.
        self.without_fix = {each["id"] for each in self.details if each["severity"] != "note"
                            and not each["fix"]} - {"not_examined", "log_message"}
        self.ids = {each.id for each in self.findings}

    def __repr__(self):
        return self.text

    def only(self, finding_id):
        """The members of the one finding with this id."""
        found = [each for each in self.details if each["id"] == finding_id]
        assert len(found) == 1, self.text
        return found[0]


class State:
    """A state file, in which time passes by editing its clocks."""

    def __init__(self, path):
        self.path = Path(path)
        self.flag = f"--state={path}"

    def shift(self, clock, seconds):
        self._edit(rf"\b{clock} = (\d+)L",
                   lambda old: f"{clock} = {int(old[1]) + round(seconds * 1000)}L")

    def let_pass(self, seconds):
        """Moving uptime_ms back would work only on a machine that has been up for so long."""
        self.shift("clock_ms", seconds)

    def reboot(self, seconds_ago=0):
        """The last run was in an earlier boot."""
        self._edit(r'boot_id = ".*?"', 'boot_id = "00000000-0000-4000-8000-000000000000"')
        self.shift("wall_ms", -seconds_ago)

    def move_to_now(self):
        """The last run was a moment ago, on this machine."""
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        self._edit(r'boot_id = ".*?"', f'boot_id = "{boot_id}"')
        for name, clock in ("uptime_ms", time.CLOCK_BOOTTIME), ("wall_ms", time.CLOCK_REALTIME):
            self._edit(rf"{name} = \d+L", f"{name} = {int(time.clock_gettime(clock) * 1000)}L")

    @contextlib.contextmanager
    def between_readings(self, *flags, seconds):
        """Yield the future Verdict of a run that has just saved the first of its two readings."""
        before = self.path.read_bytes()
        with ThreadPoolExecutor() as pool:
            verdict = pool.submit(Verdict, self.flag, *flags, seconds)
            wait_until(lambda: self.path.read_bytes() != before, "the first reading")
            yield verdict

    def _edit(self, pattern, replacement):
        text, count = re.subn(pattern, replacement, self.path.read_text())
        assert count == 1, pattern
        self.path.write_text(text)


class Node(EthernetTree):
    """A node with so many 400 Gb/s rails, each in use. Its serial goes into GUIDs and LIDs."""

    def __init__(self, folder, rails=4, serial=1):
        super().__init__(Path(folder, "sys"))
        self.serial = serial
        self.state = State(Path(folder, "doctor.state"))
        self.profile = Path(folder, "profile.cfg")
        self._slots = 0
        self.cards, self._statistics = {}, {}
        (self.root / "class/infiniband").mkdir(parents=True)
        for rail in range(rails):
            self.add_adapter(f"mlx5_{rail}")

    def add_adapter(self, name, address=None, *, board=BOARD, firmware=FIRMWARE, guid=None,
                    counters=TERABYTES, **files):
        """Return the folder of its PCI function. See add_device() for `files`."""
        self._slots += 1
        address = address or f"0000:{self.serial:x}{self._slots:x}:00.0"
        self.add_device(name, address, **{
            **UP, "lid": hex(self.serial * 16 + self._slots), "counters": counters,
            "hw_counters": dict.fromkeys(DRIVER_COUNTERS, 0), **files})
        self.write(name, None, board_id=board, fw_ver=firmware, hca_type="MT4129",
                   node_guid=guid or f"0c42:a103:{self.serial:04x}:{self._slots:04x}")
        return self.root / "devices" / address

    def add_virtual_function(self, name, parent="mlx5_0", **files):
        function = self.add_adapter(name, **files)
        (function / "physfn").symlink_to((self.device(parent) / "device").resolve())

    def add_subfunction(self, name, **files):
        self.add_adapter(name, f"mlx5_core.sf.{self._slots}", **files)

    def add_nvswitch_port(self, name):
        function = self.add_adapter(name, board="MT_0000001121", rate="100 Gb/sec (2X HDR)")
        (function / "vpd").write_bytes(b"\x82\x04\x00mezz\x90\x0e\x00VA\x0bSMDL=SW_MNG\x78")

    def add_roce_bond(self):
        """mlx5_bond_0, on eth0 and eth1 at 200 Gb/s each."""
        self.add_adapter("mlx5_bond_0", "0000:e1:00.0", **ROCE)
        for number in 0, 1:
            self.add_interface(f"eth{number}", f"0000:e1:00.{number}", speed=200000,
                               ifindex=2 + number, carrier_down_count=0)
        self.add_bond(["eth0", "eth1"], 400000)

    def add_roce_rail(self, name, interface, pfc=8, mtu=9000, **files):
        """An mlx5 port with an address, and PFC on priority 3 unless the mask says otherwise."""
        function = self.add_adapter(name, **{**ROCE, **files})
        self.add_interface(interface, function.name, speed=200000, mtu=mtu,
                           ifindex=10 + self._slots, carrier_down_count=0)
        self.write(name, None, node_type="1: CA")
        self.set_gids(name, LINK_LOCAL, ROUTABLE)
        self.set_pfc(interface, pfc)
        self.set_health(interface, fw=(False, 0), fw_fatal=(False, 0), tx=(False, 0))

    def set_pfc(self, interface, mask):
        """With mlx5's strings for that mask, each at 1."""
        self._statistics[interface] = dict.fromkeys(mlx5(pfc=mask), 1)
        self.count_on(interface)
        self.set_link_values(interface, pfc_mask=mask, fec_uncorrectable=0)

    def count_on(self, interface, **rises):
        """Add to the driver's statistics."""
        for name, rise in rises.items():
            self._statistics[interface][name] += rise
        self.set_statistics(interface, self._statistics[interface])

    @functools.cached_property
    def bus(self):
        return PciTree(self.root)

    def add_card(self, name, slot=GEN5):
        """A 400 Gb/s rail below a root port. Its function goes into `cards`."""
        self._slots += 1
        self.cards[name] = card = self.bus.root_port(best=slot).adapter(name, **UP)
        self.write(name, counters={**dict.fromkeys(PMA_FIELDS, 0), **TERABYTES})
        self.write(name, None, board_id=BOARD, fw_ver=FIRMWARE,
                   node_guid=f"0c42:a103:{self.serial:04x}:{self._slots:04x}")
        card.add_sensor("asic", 60, critical=105)

    def pull(self, *names):
        """The adapter is no longer on the bus."""
        for name in names:
            function = (self.device(name) / "device").resolve()
            self.device(name).unlink()
            shutil.rmtree(function)

    def rename(self, name, new_name):
        folder = self.device(name).resolve()
        self.device(name).unlink()
        self._list("infiniband", folder.rename(folder.with_name(new_name)))

    def count(self, device, **values):
        """Set standard or driver counters."""
        for name, value in values.items():
            folder = "hw_counters" if name in DRIVER_COUNTERS else "counters"
            self.write(device, **{folder: {name: value}})

    def run(self, *words, status=0):
        """With status=None, any exit status will do."""
        done = subprocess.run([RDMASTAT, f"--sysfs-root={self.root}", *map(str, words)],
                              capture_output=True, encoding="utf-8", timeout=PATIENCE)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def doctor(self, *flags, seconds=0):
        return Verdict(f"--sysfs-root={self.root}", *flags, seconds)

    def recall(self, *flags):
        """A run with the state."""
        return self.doctor(self.state.flag, *flags)

    def write_profile(self, text=None):
        """Save this text, or else what `rdmastat profile` prints, and return the flag for it."""
        self.profile.write_bytes((self.run("profile").stdout if text is None else text).encode())
        return f"--profile={self.profile}"
