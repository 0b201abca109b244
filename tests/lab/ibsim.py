# SPDX-License-Identifier: MIT
"""A fabric on the host: ibsim, managed by real OpenSM. docs/fabric-lab.md is its manual."""
import collections
import contextlib
import copy
import os
import re
import secrets
import signal
import struct
import subprocess
import tempfile
from pathlib import Path

from .collectd import Collectd
from .common import LAB_ROOT, PATIENCE, helper, wait_until
from .diagnostics import DISCARD_DETAILS, RCV_DETAILS, Diagnostics
from .mads import ATTRIBUTE_IDS, MadLog, parse_mad
from .rdmastat import rdmastat
from .tools import PERFQUERY_NAMES
from .topology import DESCRIPTION_SIZE, LANE_GIGABITS, End, masks_up_to, parse_rate

LIBRARIES = LAB_ROOT / "usr/lib/x86_64-linux-gnu"
PRELOAD = LIBRARIES / "umad2sim/libumad2sim.so"
DEVICE = "ibsim0"
UNICAST_LIDS = 0xc000
# As ibsim_tap.c writes it. The LID is in network order.
RECORD = struct.Struct("=I2s2x192s")


def _console_fields(counter):
    """The console's names for the registers that hold a counter."""
    for attribute, names in (("PortRcvErrorDetails", RCV_DETAILS),
                             ("PortXmitDiscardDetails", DISCARD_DETAILS)):
        for field, name in names.items():
            if name == counter:
                return [f"{attribute}.{field.replace('Pkt', 'Packet')}"]
    field = {name: field for field, name in PERFQUERY_NAMES.items()}[counter]
    narrow = [] if "cast" in field else [f"PortCounters.{field}"]
    return narrow + [f"PortCountersExtended.{field}"] * field.endswith(("Data", "Pkts"))


def _net_file(topology):
    """ibsim reads what ibnetdiscover prints."""
    if any(rate.endswith(("NDR", "XDR")) for rate in [topology.rate, *topology.rates.values()]):
        raise ValueError("ibsim knows no speed above HDR")
    widths, speeds, extended, _ = masks_up_to(topology.rate)
    lines = [f"width={widths}", f"speed={speeds}", f"extspeed={extended}", ""]
    for index, node in enumerate(topology.nodes.values()):
        kind = "Switch" if node.is_switch else "Ca"
        lines += ["vendid=0x2c9", f"devid={node.device_id:#x}",
                  f"{kind.lower()}guid={node.guid:#x}",
                  f'{kind} {node.ports} "{node.name}" # "description {index}"'
                  + " enhanced port 0 lid 0 lmc 0" * node.is_switch]
        for end in (End(node.name, port) for port in range(1, node.ports + 1)):
            if far := topology.far_ends.get(end):
                # The old speeds leave the extended ones as they were, so e= sets those.
                lines.append(f'[{end.port}] "{far.name}"[{far.port}] '
                             f'e={masks_up_to(topology.rates[end])[2]} # '
                             + "lid 0 lmc 0 " * (not node.is_switch)
                             + f'"{far.name}" lid 0 {topology.rates[end]}')
        lines.append("")
    return "\n".join(lines) + "\n"


class Ibsim(Diagnostics):
    """The fabric for the length of a `with` block. Its `topology` is a copy that follows changes.

    host        the adapter on which clients run: the second, by default
    sm_host     OpenSM's adapter: the first, by default
    sm_options  further lines of opensm.conf
    timeout     seconds for a sweep, or for a command
    """

    def __init__(self, topology, *, host=None, sm_host=None, sm_options=(),
                 partitions="Default=0x7fff : ALL=full ;", timeout=PATIENCE):
        self.topology = copy.copy(topology)
        adapters = topology.adapters()
        self.host, self.sm_host = host or adapters[:2][-1], sm_host or adapters[0]
        self.sm_options, self.partitions, self.timeout = sm_options, partitions, timeout
        self._socket = f"lab-{secrets.token_hex(8)}"
        self._daemons = {}
        self._sm_pids = set()
        self._lids = {}
        self._link_downed = collections.Counter()
        self._pulled = {}

    def __enter__(self):
        assert PRELOAD.exists(), "ibsim is missing; run: packaging/install-deps.sh test-fabric"
        with contextlib.ExitStack() as cleanup:
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            cleanup.callback(lambda: [self._stop(name) for name in reversed(list(self._daemons))])
            self._start_ibsim()
            self._start_opensm()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, failure_type, failure, traceback):
        with self._cleanup:
            if failure is not None:
                print(self._log_tails())

    def env(self, local_port=False, host=None):
        """What a client needs in its environment. It writes a folder into its current one."""
        self._free_dead_clients()
        # With a server's name, the preload would use UDP.
        env = {"IBSIM_SOCKNAME": self._socket, "IBSIM_SERVER_NAME": "",
               "SIM_HOST": host or self.host, "LD_PRELOAD": str(PRELOAD)}
        if local_port:
            assert env["SIM_HOST"] == self.host, "only the port of `host` is shown in sysfs"
            env.update(LD_PRELOAD=f"{helper('ibsim_sysfs.so')} {PRELOAD}",
                       LAB_SYSFS=str(self.folder / "sys"))
        return env

    def popen_arguments(self, local_port=False, host=None):
        return {"cwd": self.folder, "env": {**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin",
                                            **self.env(local_port, host)}}

    def run(self, *command, status=(0,), host=None):
        return super().run(*command, status=status, **self.popen_arguments(host=host))

    def rdmastat(self, *words, local_port=False, host=None, **arguments):
        return rdmastat(*words, **arguments, **self.popen_arguments(local_port, host))

    def collectd(self, options="", *, local_port=False, host=None, env=None, **arguments):
        return Collectd(options, env={**self.env(local_port, host), **(env or {})}, **arguments)

    @contextlib.contextmanager
    def recording(self):
        """Yield a MadLog, which at the block's end gets the requests of all clients but OpenSM."""
        log, path = MadLog(), self.folder / "mads"
        path.touch(exist_ok=False)
        try:
            yield log
        finally:
            records = path.read_bytes()
            path.unlink()
        owners = {lid: name for name, lid in self._lids.items()}
        for pid, lid, request in RECORD.iter_unpack(records):
            if pid not in self._sm_pids:
                mad = parse_mad(request, int.from_bytes(lid, "big"))
                log.append(mad._replace(
                    target=owners.get(mad.lid) if mad.path is None else self._follow(mad.path)))

    def lid(self, name):
        return self._lids[name]

    def console(self, *lines):
        """Give lines to ibsim's console, and return its answers."""
        script, answers = self.folder / "script", self.folder / "console.log"
        script.write_text("".join(f"{line}\n" for line in lines))
        start, mark = answers.stat().st_size, f"#end-{secrets.token_hex(4)}"
        self._daemons["ibsim"].stdin.write(f"!{script.name}\n{mark}\n".encode())

        def answered():
            with open(answers, errors="backslashreplace") as file:
                file.seek(start)
                return re.match(f"(.*){mark}", file.read(), re.S)

        return self._wait(answered, "ibsim's console")[1].replace("sim> ", "")

    def set_counters(self, name, port, **values):
        """Set registers by the names of sysfs and of lab.diagnostics. Narrow ones saturate."""
        self._link_downed[name, port] = values.get("link_downed", self._link_downed[name, port])
        self._change(*(f'PerformanceSet "{name}"[{port}] {field}={value}'
                       for counter, value in values.items() for field in _console_fields(counter)))

    def clear_counters(self, name, port):
        """Clear PortCounters with a real Set, from the subnet manager's node."""
        self._link_downed[name, port] = 0
        self.run("perfquery", "-R", self.lid(name), port, host=self.sm_host)

    def lose(self, name, percent=100, attribute=None):
        """Drop that share of the requests to a node, or of those with an attribute's number."""
        numbers = {text: number for (_, text), number in ATTRIBUTE_IDS.items()}
        self._change(f'Error "{name}" {percent} {numbers[attribute] if attribute else 0}')

    def unlink(self, name, port):
        """Pull a cable. Like the changes below, it returns once OpenSM has swept."""
        self._unlink(name, port)
        self.sweep()

    def relink(self, name, port):
        """Put back the cable that was last pulled from this port."""
        self.link(name, port, *self._pulled[name, port])

    def link(self, name, port, far_name, far_port):
        self._change(f'Link "{name}"[{port}] "{far_name}"[{far_port}]')
        self.topology.cable(name, port, far_name, far_port)
        self.sweep()
        # In ibsim it is the ports that are slow, and not the cable.
        self.topology.set_rate(name, port, self._dumped_rate(name, port))
        self._show_local_port()

    def move(self, name, port, new_name, new_port):
        """Move this end of a cable to another port."""
        self.link(new_name, new_port, *self._unlink(name, port))

    def renumber(self, lids=None):
        """Restart OpenSM so that it gives these nodes these LIDs.

        By default each switch gets the next one's LID, so that every old LID still answers.
        """
        switches = self.topology.switches()
        lids = {**self._lids, **(lids or {name: self._lids[following] for name, following
                                          in zip(switches, switches[1:] + switches[:1])})}
        self._stop("opensm")
        (self.folder / "guid2lid").write_text("".join(
            f"{self._port_guid(name):#018x} {lid:#06x} {lid:#06x}\n\n"
            for name, lid in lids.items()))
        self._start_opensm()
        assert self._lids == lids, "OpenSM chose other LIDs"

    def sweep(self):
        """Return once OpenSM has finished a whole sweep that began after now."""
        # The first to end may have begun before.
        for _ in range(2):
            done = self._sweeps()
            self._daemons["opensm"].send_signal(signal.SIGHUP)
            self._wait(lambda: self._sweeps() > done, "OpenSM's sweep")
        self._read_lids()

    def _unlink(self, name, port):
        far = self.topology.uncable(name, port)
        self._pulled.update({(name, port): far, far: (name, port)})
        # ibsim does not count this itself.
        for end in ((name, port), far):
            self.set_counters(*end, link_downed=self._link_downed[end] + 1)
        self._change(f'Unlink "{name}"[{port}]')
        return far

    def _change(self, *lines):
        refusals = re.findall(r"^# .*", self.console(*lines), re.M)
        assert not refusals, refusals

    def _follow(self, path):
        name = self.host
        for port in path:
            name, _ = self.topology.far_ends.get((name, port), (None, None))
        return name

    def _port_guid(self, name):
        node = self.topology.nodes[name]
        return node.guid + (not node.is_switch)

    def _dumped_rate(self, name, port):
        width, speed = re.search(rf"^\w+\t\[{port}\]\t.*?(\d+)x +([\d.]+)G",
                                 self.console(f'Dump "{name}"'), re.M).groups()
        return f"{width}x" + {lane: word for word, lane in LANE_GIGABITS.items()}[float(speed)]

    def _read_lids(self):
        cache = dict(re.findall(r"^(0x\w+) (0x\w+)", (self.folder / "guid2lid").read_text(), re.M))
        self._lids = {name: int(cache[guid], 0) for name in self.topology.nodes
                      if (guid := f"{self._port_guid(name):#018x}") in cache}
        self._show_local_port()

    def _show_local_port(self):
        """Write what a kernel would show of the clients' adapter."""
        def guid_text(guid):
            return ":".join(re.findall("....", f"{guid:016x}"))

        rate = self.topology.rates.get((self.host, 1))
        width, speed = parse_rate(rate or "4xSDR")
        node = self.topology.nodes[self.host]
        port = {"state": "4: ACTIVE" if rate else "1: DOWN", "link_layer": "InfiniBand",
                "phys_state": "5: LinkUp" if rate else "2: Polling",
                "rate": f"{width * LANE_GIGABITS[speed]:g} Gb/sec ({width}X {speed})",
                "lid": hex(self._lids.get(self.host, 0)), "lid_mask_count": 0,
                "sm_lid": hex(self._lids[self.sm_host]), "sm_sl": 0, "cap_mask": "0x0050c048",
                "pkeys/0": "0xffff", "gids/0": f"fe80:0000:0000:0000:{guid_text(node.guid + 1)}"}
        device = {"node_type": "1: CA", "node_guid": guid_text(node.guid), "fw_ver": "1.0.0",
                  "sys_image_guid": guid_text(node.guid),
                  **{f"ports/1/{name}": text for name, text in port.items()}}
        files = {"infiniband_mad/abi_version": 5, "infiniband_mad/umad0/ibdev": DEVICE,
                 "infiniband_mad/umad0/port": 1,
                 **{f"infiniband/{DEVICE}/{name}": text for name, text in device.items()}}
        for name, text in files.items():
            path = self.folder / "sys/class" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            # In place and in one write, since a client may keep the file open.
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file:
                file.write(f"{text}\n".encode().ljust(path.stat().st_size, b"\0"))

    def _start(self, name, command, env, output, stdin=subprocess.DEVNULL):
        with open(self.folder / output, "a") as out, open(self.folder / f"{name}.err", "a") as err:
            self._daemons[name] = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *map(str, command)], cwd=self.folder, bufsize=0,
                env={"PATH": os.defpath, **env}, stdin=stdin, stdout=out, stderr=err)

    def _stop(self, name):
        with self._daemons.pop(name) as daemon:
            daemon.kill()

    def _start_ibsim(self):
        nodes = self.topology.nodes.values()
        (self.folder / "fabric.net").write_text(_net_file(self.topology))
        (self.folder / "descriptions").write_bytes(
            b"".join(node.description.ljust(DESCRIPTION_SIZE, b"\0") for node in nodes))
        self._start("ibsim", [LAB_ROOT / "usr/bin/ibsim", "-s", "-N", len(nodes) + 1,
                              "-S", len(self.topology.switches()) + 1, "-L", UNICAST_LIDS,
                              "-P", sum(node.ports + 1 for node in nodes) + 1, "fabric.net"],
                    {"IBSIM_SOCKNAME": self._socket, "LD_PRELOAD": str(helper("ibsim_tap.so")),
                     **dict(zip(("LAB_WIDTHS", "LAB_SPEEDS", "LAB_EXTENDED_SPEEDS"),
                                map(str, masks_up_to(self.topology.rate))))},
                    "console.log", subprocess.PIPE)

    def _start_opensm(self):
        (self.folder / "partitions.conf").write_text(f"{self.partitions}\n")
        (self.folder / "opensm.conf").write_text("\n".join([
            "console off", "force_log_flush TRUE", "sweep_interval 0",
            f"dump_files_dir {self.folder}", f"log_file {self.folder}/opensm.log",
            f"partition_config_file {self.folder}/partitions.conf", *self.sm_options, ""]))
        (self.folder / "opensm.log").write_text("")
        self._start("opensm", [LAB_ROOT / "usr/sbin/opensm", "-F", "opensm.conf"],
                    {**self.env(host=self.sm_host), "LD_LIBRARY_PATH": str(LIBRARIES),
                     "OSM_CACHE_DIR": str(self.folder), "OSM_TMP_DIR": str(self.folder)},
                    "opensm.err")
        self._sm_pids.add(self._daemons["opensm"].pid)
        self._wait(self._sweeps, "OpenSM to bring the subnet up")
        self._read_lids()

    def _sweeps(self):
        return (self.folder / "opensm.log").read_bytes().count(b"SUBNET UP")

    def _free_dead_clients(self):
        """ibsim has ten places, and keeps that of a client that was killed."""
        clients = re.findall(r"Client (\d+): pid (\d+)", self.console("Attached"))
        if dead := [f"X {place}" for place, pid in clients if not os.path.exists(f"/proc/{pid}")]:
            self.console(*dead)

    def _wait(self, condition, what):
        def met():
            assert all(daemon.poll() is None for daemon in self._daemons.values()), (
                f"a daemon ended while waiting for {what}\n{self._log_tails()}")
            return condition()

        return wait_until(met, what, self.timeout)

    def _log_tails(self):
        logs = sorted([*self.folder.glob("*.err"), *self.folder.glob("*.log")])
        return "\n".join(f"--- {path.name}\n{path.read_text(errors='backslashreplace')[-1500:]}"
                         for path in logs)
