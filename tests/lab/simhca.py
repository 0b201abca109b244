# SPDX-License-Identifier: MIT
"""The simulated adapter of tests/guest/simhca. docs/lab.md lists its knobs."""
import os
import socket
import struct
import subprocess
from pathlib import Path

from .common import helper, load_modules, run, wait_until
from .tools import rdma

DEBUGFS = Path("/sys/kernel/debug/simhca")

# The fields that have a sysfs file, with their width in PortCounters (0: extended only).
PMA_FIELDS = {
    "symbol_error": 16,
    "link_error_recovery": 8,
    "link_downed": 8,
    "port_rcv_errors": 16,
    "port_rcv_remote_physical_errors": 16,
    "port_rcv_switch_relay_errors": 16,
    "port_xmit_discards": 16,
    "port_xmit_constraint_errors": 8,
    "port_rcv_constraint_errors": 8,
    "local_link_integrity_errors": 4,
    "excessive_buffer_overrun_errors": 4,
    "VL15_dropped": 16,
    "port_xmit_data": 32,
    "port_rcv_data": 32,
    "port_xmit_packets": 32,
    "port_rcv_packets": 32,
    "port_xmit_wait": 32,
    "unicast_xmit_packets": 0,
    "unicast_rcv_packets": 0,
    "multicast_xmit_packets": 0,
    "multicast_rcv_packets": 0,
}

# CapabilityMask and CapabilityMask2 of each kind of PMA.
PMA_KINDS = {
    None: (0, 0),
    "narrow": (0, 0),
    "extended": (1 << 9, 0),
    "no_ietf": (1 << 10, 0),
    "wide_errors": (1 << 9, 1 << 1),
}
XMIT_WAIT_SUPPORTED = 1 << 12

# The queries that reach the driver, in the order of their bits in the knob `hang`.
DRIVER_QUERIES = ("port", "pma", "class_port_info", "stats", "pkey", "qp")

# Words that stand for the kernel's numbers.
KNOB_WORDS = {
    "state": {"down": 1, "init": 2, "armed": 3, "active": 4},
    "phys_state": {"sleep": 1, "polling": 2, "disabled": 3, "training": 4, "link_up": 5},
    "width": {"1x": 1, "4x": 2, "8x": 4, "12x": 8, "2x": 16},
    "speed": {"SDR": 1, "DDR": 2, "QDR": 4, "FDR10": 8, "FDR": 16, "EDR": 32, "HDR": 64,
              "NDR": 128, "XDR": 256},
    "full_pkey_index": {None: 0xffff},
}

# From Linux 6.12's rdma_netlink.h. Debian 12's `rdma` cannot add a sub-device.
NETLINK_RDMA, NLDEV, NLM_F_REQUEST_ACK = 20, 5, 5
CMD_NEWDEV, CMD_DELDEV = 26, 27
ATTR_DEV_INDEX, ATTR_DEV_NAME, ATTR_DEV_TYPE = 1, 2, 99
DEVICE_TYPE_SMI = 1


def load():
    if not DEBUGFS.exists():
        load_modules("ib_core", "ib_uverbs", "ib_umad")
        run("insmod", os.environ["SIMHCA_MODULE"])


def unload():
    """Unload the driver, which removes its devices. SimDevice.create() loads it again."""
    run("rmmod", "simhca")


def write_request(path, text):
    descriptor = os.open(path, os.O_WRONLY)
    try:
        os.write(descriptor, text.encode())
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}: {path} refused {text[:500]!r}") from None
    finally:
        os.close(descriptor)


def key_lines(values):
    return "".join(f"{key}={int(value) if isinstance(value, bool) else value}\n"
                   for key, value in values.items() if value is not None)


def read_status(folder, prefix=""):
    lines = (folder / "status").read_text().splitlines()
    pairs = (line.removeprefix(prefix).split("=") for line in lines if line.startswith(prefix))
    return {key: int(value) for key, value in pairs}


def _nldev_request(command, device, attributes=()):
    entry, = rdma("dev", "show", device)
    body = b"".join(struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)
                    for kind, value in [(ATTR_DEV_INDEX, struct.pack("I", entry["ifindex"])),
                                        *attributes])
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA) as channel:
        channel.send(struct.pack("IHHII", 16 + len(body), NLDEV << 10 | command,
                                 NLM_F_REQUEST_ACK, 1, 0) + body)
        error, = struct.unpack_from("i", channel.recv(4096), 16)
    if error:
        raise OSError(-error, f"{os.strerror(-error)}: command {command} on {device}")


def vpd_with(**keywords):
    """Vital product data in PCI's format, with these two-letter keywords as its read-only part."""
    def resource(tag, data):
        return struct.pack("<BH", tag, len(data)) + data

    fields = b"".join(key.encode() + bytes([len(text)]) + text.encode()
                      for key, text in keywords.items())
    data = resource(0x82, b"Simulated adapter") + resource(0x90, fields + b"RV\x01\x00")
    return data[:-1] + bytes([-sum(data) % 256, 0x78])


class SimDevice:
    """One simulated device, registered on construction. Further keywords are knobs.

    Methods take port=N; by default a setter acts on every port. Counter values are given as
    keywords, or as a dictionary for names that are no identifiers.
    """

    def __init__(self, name="sim0", *, ports=1, roce=False, pma="extended", xmit_wait=True,
                 counters=(), device_counters=(), optional_counters=(), driver=None,
                 function=None, physfn=None, sriov_numvfs=None, user_verbs=False, query_qp=True,
                 interfaces=None, takes_rtnl=False, lag_partner=None, uplink=None, planes=None,
                 grh_required=False, no_protocol=False, vpd=None, **knobs):
        self.name = self._debugfs_name = name
        self.ports = range(1, ports + 1)
        self._holders = []
        if interfaces:
            own = interfaces[uplink or 1]
            roce, driver, function = True, driver or own.driver, function or own.function
        mask, mask2 = PMA_KINDS[pma]
        lines = [key_lines({
            "name": name, "ports": ports, "roce": roce, "has_pma": pma is not None,
            "capability_mask": mask | (XMIT_WAIT_SUPPORTED if xmit_wait else 0),
            "capability_mask2": mask2, "driver": driver, "function": function, "physfn": physfn,
            "sriov": sriov_numvfs is not None, "user_verbs": user_verbs, "query_qp": query_qp,
            "takes_rtnl": takes_rtnl, "lag_partner": lag_partner, "uplink": uplink,
            "planes": planes, "grh_required": grh_required, "no_protocol": no_protocol,
            "vpd": None if vpd is None else vpd.hex(),
        })]
        if interfaces:
            lines += [f"interface={interfaces.get(port, '')}\n" for port in self.ports]
        for key, names in [("counter", counters), ("optional_counter", optional_counters),
                           ("device_counter", device_counters)]:
            lines += [f"{key}={counter}\n" for counter in names]
        if sriov_numvfs is not None:
            knobs["sriov_numvfs"] = sriov_numvfs
        self._creation = "".join(lines) + "\n" + self._settings(self.ports, knobs)
        # Names given as a dictionary come with their first values.
        for where, values in [(self.ports, counters), ([0], device_counters)]:
            if isinstance(values, dict):
                self._creation += self._settings(where, values, "hw/set/")
        self.create()

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.close()

    def create(self):
        """Register the device as it was constructed, with a new index and new counters."""
        load()
        write_request(DEBUGFS / "create", self._creation)
        self.name = self._debugfs_name

    def remove(self):
        """Unregister the device, releasing any query that waits in it."""
        write_request(DEBUGFS / "remove", self._debugfs_name)

    def recreate(self):
        self.remove()
        self.create()

    def close(self):
        """Remove whatever is left of the device and of the processes from hold_verbs()."""
        if (DEBUGFS / self._debugfs_name).exists():
            self.remove()
        for holder in self._holders:
            with holder:
                holder.kill()

    def rename(self, name):
        run("rdma", "dev", "set", self.name, "name", name)
        self.name = name

    def add_sub_device(self, name):
        """Add the SMI device of a port with `planes`. Linux 6.1 has no sub-devices."""
        return SimSubDevice(name, self)

    @property
    def sysfs(self):
        return Path("/sys/class/infiniband", self.name)

    @property
    def debugfs(self):
        return DEBUGFS / self._debugfs_name

    def set(self, port=None, **knobs):
        """Set knobs, all at one instant. Port 0 has the faults of the device-level counters."""
        self._apply(port, knobs)

    def link_down(self, port=None):
        """Take the link down, and count that in link_downed as an adapter does."""
        self._apply(port, {"state": "down", "phys_state": "polling", "pma/add/link_downed": 1})

    def link_up(self, port=None, **knobs):
        self.set(port, state="active", phys_state="link_up", **knobs)

    def set_pma(self, values=(), port=None, **named):
        """Set true counts, and forget earlier clears of those fields. Data is in 4-byte words."""
        self._apply(port, dict(values, **named), "pma/set/")

    def add_pma(self, values=(), port=None, **named):
        self._apply(port, dict(values, **named), "pma/add/")

    def pma_rates(self, values=(), port=None, **named):
        """Make counts rise steadily, by so much a second."""
        self._apply(port, dict(values, **named), "pma/rate/")

    def qp1_offsets(self, values=(), port=None, **named):
        """Add to fields in replies on QP1 only, as firmware that counts the physical port does."""
        self._apply(port, dict(values, **named), "pma/qp1_offset/")

    def wire_to_zero(self, *fields, port=None, wired=True):
        """Make these fields of PortCountersExtended read 0."""
        self._apply(port, dict.fromkeys(fields, wired), "pma/wired_to_zero/")

    def set_counters(self, values=(), port=None, **named):
        """Set driver or optional counters; with port=0, device-level ones."""
        self._apply(port, dict(values, **named), "hw/set/")

    def add_counters(self, values=(), port=None, **named):
        self._apply(port, dict(values, **named), "hw/add/")

    def counter_rates(self, values=(), port=None, **named):
        self._apply(port, dict(values, **named), "hw/rate/")

    def delay(self, seconds, port=None):
        """Make every query sleep. A delay of 0 also wakes those that are asleep."""
        self._apply_to_device(port, {"delay_us": round(seconds * 1e6)})

    def hang(self, *kinds, port=None):
        """Block queries of these kinds, by default all of DRIVER_QUERIES, until release()."""
        mask = sum(1 << DRIVER_QUERIES.index(kind) for kind in kinds or DRIVER_QUERIES)
        self._apply_to_device(port, {"hang": mask})

    def release(self):
        """End hangs and delays."""
        self._apply_to_device(None, {"hang": 0, "delay_us": 0})

    def queries(self, port=None):
        """How many queries of each kind have come since the device registered.

        For one port, the kinds are those of DRIVER_QUERIES.
        """
        return self._status("queries/" if port is None else f"{port}:queries/")

    def driver_queries(self):
        """The calls into the driver, each of which would be firmware work on a real adapter."""
        queries = self.queries()
        return sum(queries[kind] for kind in DRIVER_QUERIES)

    def waiting(self):
        """How many queries are delayed or hung now."""
        return self._status()["waiting"]

    def mad_pkey_index(self):
        """The P_Key index of the last request sent on QP1."""
        return self._status()["mad_pkey_index"]

    def true_pma(self, port=1):
        """The true counts, which no clear, ceiling or offset touches."""
        return self._status(f"{port}:pma/")

    def hold_verbs(self, qps=1, cqs=1, mrs=0, mr_bytes=4096, port=1, prefix=()):
        """Start a process that owns QPs in INIT, CQs and MRs until killed. Needs user_verbs."""
        node, = (self.sysfs / "device/infiniband_verbs").iterdir()
        command = [*prefix, helper("hold_verbs"), f"/dev/infiniband/{node.name}", port, qps, cqs,
                   mrs, mr_bytes]
        holder = subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE)
        self._holders.append(holder)
        assert holder.stdout.readline() == b"ready\n", f"{command} failed"
        return holder

    def set_qp_counters(self, pid, values=(), port=1, **named):
        """Set values in the counter set that `auto pid on` made for a process."""
        def find():
            sets = rdma("statistic", "qp", "show", "link", f"{self.name}/{port}")
            return [entry for entry in sets if entry.get("pid") == pid]

        entry, = wait_until(find, f"a counter set of process {pid}")
        self._apply(port, dict(values, **named), f"{entry['cntn']}/set/")

    @staticmethod
    def _settings(ports, values, prefix=""):
        return "".join(f"{port}:{prefix}{key}={KNOB_WORDS.get(key, {}).get(value, value):d}\n"
                       for port in ports for key, value in values.items())

    def _apply(self, port, values, prefix=""):
        ports = self.ports if port is None else [port]
        write_request(DEBUGFS / self._debugfs_name / "set", self._settings(ports, values, prefix))

    def _apply_to_device(self, port, values):
        ports = [0, *self.ports] if port is None else [port]
        write_request(DEBUGFS / self._debugfs_name / "set", self._settings(ports, values))

    def _status(self, prefix=""):
        return read_status(DEBUGFS / self._debugfs_name, prefix)


class SimSubDevice(SimDevice):
    """The planes of a SimDevice. It goes with its parent, and its counts are the parent's."""

    def __init__(self, name, parent):
        self.name = self._debugfs_name = name
        self._parent = parent
        self._holders = []
        self.create()
        self.ports = range(1, len(os.listdir(self.sysfs / "ports")) + 1)

    def create(self):
        _nldev_request(CMD_NEWDEV, self._parent.name, [
            (ATTR_DEV_NAME, self._debugfs_name.encode() + b"\0"),
            (ATTR_DEV_TYPE, bytes([DEVICE_TYPE_SMI]))])
        self.name = self._debugfs_name

    def remove(self):
        _nldev_request(CMD_DELDEV, self.name)
