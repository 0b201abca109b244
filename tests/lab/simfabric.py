# SPDX-License-Identifier: MIT
"""A fabric behind the guest's simulated adapters. docs/fabric-lab.md is its manual.

This is the model and the subnet manager. The program in tests/guest/simfabric answers the MADs.
"""
import collections
import contextlib
import copy
import math
import struct
import subprocess
import tempfile

from . import attributes
from .common import PATIENCE, helper
from .diagnostics import Diagnostics
from .mads import ATTRIBUTE_IDS, CLASS_IDS, MadLog, parse_mad
from .simhca import PMA_FIELDS
from .topology import DESCRIPTION_SIZE, End, parse_rate

# As traffic.c writes them.
RECORD = struct.Struct("=QQIHBB192s")
OUTCOMES = ("answered", "failed", "redirected", "refused", "lost", "queue_full", "unroutable")

NODE_SETTINGS = {"delay": 0.001, "queue": 8, "m_key": 0, "m_key_level": 0, "pma": "wide_errors",
                 "xmit_wait": True, "details": True, "fec": "rs", "tick": "by_device_id",
                 "redirect": None, "pma_status": 0}
PORT_SETTINGS = {"enabled": None, "supported": None, "state": "active", "disabled": False}
REDIRECTED_QP = 5
# Above every LID that a port gets by default.
FIRST_REDIRECTED_LID = 0xa000
# About what OpenSM sends for each cabled port when a link has changed.
SMPS_A_PORT = 4


class SimFabric(Diagnostics):
    """The fabric for the length of a `with` block. Its `topology` is a copy that follows changes.

    device    the SimDevice that becomes the adapter `host`: the second, by default
    sm_host   the node that answers SMInfo: the first adapter, by default
    Further keywords are settings of all nodes, as for configure().
    """

    def __init__(self, topology, device, *, host=None, sm_host=None, timeout=PATIENCE, **settings):
        self.topology = copy.copy(topology)
        adapters = topology.adapters()
        self.host, self.sm_host = host or adapters[:2][-1], sm_host or adapters[0]
        self.device, self.timeout = device, timeout
        self.sweeps_on_change = True
        self._numbers = {name: number for number, name in enumerate(topology.nodes)}
        self._settings = {name: {**NODE_SETTINGS, **PORT_SETTINGS} for name in topology.nodes}
        self._port_settings = collections.defaultdict(dict)
        self._store(topology.nodes, None, settings)
        self._lids = {End(node.name, port): None for node in topology.nodes.values()
                      for port in ([0] if node.is_switch else range(1, node.ports + 1))}
        self._lids = {end: lid for lid, end in enumerate(self._lids, 1)}
        self._devices = {}
        self._pulled = {}

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            self.process = cleanup.enter_context(subprocess.Popen(
                [helper("simfabric")], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
            cleanup.callback(self.process.kill)
            nodes = self.topology.nodes
            self._send([
                *(f"node {node.is_switch:d} {node.ports}" for node in nodes.values()),
                *(f"register {r.attribute} {r.bit} {r.width} {attributes.COUNTERS.index(r.counter)}"
                  f" {r.select_bit} {r.feature}" for r in attributes.REGISTERS),
                *self._lid_lines()])
            self._update(nodes)
            self.attach(self.host, self.device)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *failure):
        self._cleanup.close()

    def attach(self, name, device):
        """Make a SimDevice one of the adapters, also anew after its recreate()."""
        node = self.topology.nodes[name]
        assert not node.is_switch and node.ports == len(device.ports), f"{name} is not like it"
        guid = int((device.sysfs / "node_guid").read_text().replace(":", ""), 16)
        self.topology.nodes[name] = node._replace(guid=guid)
        self._devices[name] = device
        self._update([name], f"wire {self._numbers[name]} {device.debugfs / 'wire'}")

    @property
    def tool_flags(self):
        return "-C", self.device.name, "-P", 1

    @contextlib.contextmanager
    def recording(self):
        """Yield a MadLog, which at the block's end gets the requests, retries included."""
        log, names = MadLog(), dict(enumerate(self._numbers))
        self._send(["log"])
        with tempfile.NamedTemporaryFile() as file:
            try:
                yield log
            finally:
                self._send([f"log {file.name}"])
            log += (parse_mad(request, lid, target=names.get(target), sl=sl, time=sent / 1e9,
                              ended=ended / 1e9 or math.inf, outcome=OUTCOMES[outcome])
                    for sent, ended, target, lid, sl, outcome, request
                    in RECORD.iter_unpack(file.read()))

    def lid(self, name, port=1):
        return self._lids[self._end_port(name, port)]

    def configure(self, names, port=None, **settings):
        """Change settings of one node or of several. With a port, only PORT_SETTINGS."""
        names = [names] if isinstance(names, str) else list(names)
        self._store(names, port, settings)
        far_ends = [self.topology.far_ends.get(end) for name in names for end in self._ends(name)]
        self._update({*names, *(far.name for far in far_ends if far and "state" in settings)})

    def describe(self, name, description):
        self.topology.describe(name, description)
        self._update([name])

    def lose(self, name, percent=100, attribute=None, mad_class=None):
        """Drop that share of the requests to a node, which goes on forwarding those to others."""
        if attribute:
            mad_class, = (kind for kind, text in ATTRIBUTE_IDS
                          if text == attribute and mad_class in (kind, None) and kind != "sa")
        self._send([f"knobs {self._numbers[name]} loss_percent {percent}"
                    f" loss_class {CLASS_IDS[mad_class] if mad_class else 0}"
                    f" loss_attribute {ATTRIBUTE_IDS[mad_class, attribute] if attribute else 0}"])

    def violations(self, name):
        """The SMPs that a node's M_Key has refused. Each would have sent a trap."""
        return self._send([f"violations {self._numbers[name]}"])[0]

    def set_counters(self, name, port, **values):
        """Set true counts by the names of attributes.COUNTERS, and forget their clears."""
        self._count(name, port, "set", values)

    def add_counters(self, name, port, **values):
        self._count(name, port, "add", values)

    def counter_rates(self, name, port, **values):
        """Make counts rise steadily, by so much a second."""
        self._count(name, port, "rate", values)

    def true_counters(self, name, port):
        """The counts, which no clear, reboot or ceiling touches."""
        return dict(zip(attributes.COUNTERS, self._send([f"counts {self._address(name, port)}"])))

    def clear_counters(self, name, port, attribute="PortCounters"):
        """Clear one attribute's registers, as a subnet manager does."""
        self._send([f"clear {self._address(name, port)} {ATTRIBUTE_IDS['pma', attribute]}"])

    def unlink(self, name, port):
        self._cables_changed(self._pull(End(name, port)))

    def relink(self, name, port):
        """Put back the cable that was last pulled from this port."""
        self.link(name, port, *self._pulled[name, port])

    def link(self, name, port, far_name, far_port, rate=None):
        self.topology.cable(name, port, far_name, far_port, rate)
        self._cables_changed([End(name, port), End(far_name, far_port)])

    def move(self, name, port, new_name, new_port):
        """Move this end of a cable to another port."""
        self.unlink(name, port)
        self.link(new_name, new_port, *self._pulled[name, port])

    def retrain(self, name, port, rate):
        """The link drops, and comes back at this rate."""
        self.unlink(name, port)
        self.link(name, port, *self._pulled[name, port][:2], rate)

    @contextlib.contextmanager
    def powered_off(self, name):
        """A node's links are down during the block, and its registers are zero after it."""
        cabled = [end for end in self._ends(name) if end in self.topology.far_ends]
        self._cables_changed([pulled for end in cabled for pulled in self._pull(end)])
        yield
        self._send([f"clear {self._address(*end)} 0" for end in self._ends(name)])
        for end in cabled:
            self.topology.cable(*end, *self._pulled[end])
        self._cables_changed(cabled + [self.topology.far_ends[end] for end in cabled])

    def reboot(self, name):
        with self.powered_off(name):
            pass

    def renumber(self, lids=None):
        """Give these nodes these LIDs, all at one instant.

        By default each switch gets the next one's LID, so that every old LID still answers.
        """
        switches = self.topology.switches()
        lids = lids or {name: self.lid(following)
                        for name, following in zip(switches, switches[1:] + switches[:1])}
        new = {**self._lids, **{self._end_port(name): lid for name, lid in lids.items()}}
        assert len(set(new.values())) == len(new), "two ports would have one LID"
        freed = [f"lid {self.lid(name)}" for name in lids]
        self._lids = new
        self._update(self.topology.nodes if self.sm_host in lids else lids,
                     *freed, *self._lid_lines(), *self._change_activity())

    def move_sm(self, name):
        """Another subnet manager takes over."""
        self.sm_host = name
        self._update(self.topology.nodes, *self._change_activity())

    def sweep(self):
        """An idle sweep, which raises the activity count by one for each switch."""
        self._send([f"activity {len(self.topology.switches())}"])

    def _send(self, lines):
        """Run commands at one instant, and return the numbers that they print."""
        self.process.stdin.write("\n".join([*lines, "end\n"]))
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        assert answer, "the fabric has ended; its standard error says why"
        return [int(word) for word in answer.split()]

    def _address(self, name, port):
        if not 0 <= port <= self.topology.nodes[name].ports:
            raise ValueError(f"{name} has no port {port}")
        return f"{self._numbers[name]} {port}"

    def _ends(self, name):
        node = self.topology.nodes[name]
        return [End(name, port) for port in range(not node.is_switch, node.ports + 1)]

    def _end_port(self, name, port=1):
        return name, 0 if self.topology.nodes[name].is_switch else port

    def _store(self, names, port, settings):
        known = PORT_SETTINGS if port is not None else {**NODE_SETTINGS, **PORT_SETTINGS}
        if unknown := settings.keys() - known.keys():
            raise TypeError(f"{unknown.pop()} is none of the settings {', '.join(known)}")
        for name in names:
            (self._settings[name] if port is None else self._port_settings[name, port]).update(
                settings)

    def _setting(self, end, key):
        return self._port_settings.get(end, {}).get(key, self._settings[end.name][key])

    def _count(self, name, port, verb, values):
        self._send([f"count {self._address(name, port)} {attributes.COUNTERS.index(counter)}"
                    f" {verb} {value:d}" for counter, value in values.items()])
        if device := self._devices.get(name):
            change = {"set": device.set_pma, "add": device.add_pma, "rate": device.pma_rates}[verb]
            change({key: value for key, value in values.items() if key in PMA_FIELDS}, port)

    def _pull(self, end):
        rate = self.topology.rates[end]
        far = self.topology.uncable(*end)
        self._pulled.update({end: (*far, rate), far: (*end, rate)})
        return [end, far]

    def _change_activity(self):
        return [f"activity {SMPS_A_PORT * len(self.topology.far_ends)}"] * self.sweeps_on_change

    def _cables_changed(self, ends):
        pulled = [end for end in ends if end not in self.topology.far_ends]
        link_downed = attributes.COUNTERS.index("link_downed")
        self._send([*(line for end in ends for line in self._port_lines(end)),
                    *(f"count {self._address(*end)} {link_downed} add 1" for end in pulled),
                    *self._change_activity()])
        for end in ends:
            if end.name in self._devices:
                if end in pulled:
                    self._devices[end.name].link_down(end.port)
                self._show_local_port(end)

    def _update(self, names, *further_lines):
        ends = [end for name in names for end in self._ends(name)]
        self._send([*(line for name in names for line in self._node_lines(name)),
                    *(line for end in ends for line in self._port_lines(end)), *further_lines])
        for end in ends:
            if end.name in self._devices:
                self._show_local_port(end)

    def _lid_lines(self):
        return [f"lid {lid} {self._address(*end)}" for end, lid in self._lids.items()]

    def _link(self, end):
        """A port's state, physical state and active rate."""
        if end.port == 0:
            return "active", "link_up", self._enabled(end)
        if far := self.topology.far_ends.get(end):
            states = self._setting(end, "state"), self._setting(far, "state")
            return (min(states, key=["init", "armed", "active"].index), "link_up",
                    self.topology.rates[end])
        return "down", "disabled" if self._setting(end, "disabled") else "polling", "4xSDR"

    def _enabled(self, end):
        return self._setting(end, "enabled") or self.topology.rate

    def _supported(self, end):
        return self._setting(end, "supported") or self.topology.rate

    def _capability_masks(self, end):
        return attributes.capability_masks(self._supported(end),
                                           bool(self._settings[end.name]["fec"]),
                                           end == self._end_port(self.sm_host))

    def _port_lines(self, end):
        address, settings = self._address(*end), self._settings[end.name]
        link = self._link(end)
        info = attributes.link_part(*link, self._enabled(end), self._supported(end))
        if end in self._lids:
            info |= attributes.end_port_part(self._lids[end], self.lid(self.sm_host),
                                             self._capability_masks(end), settings["m_key"],
                                             settings["m_key_level"])
        far = self.topology.far_ends.get(end)
        return (f"link {address}"
                + (f" {link[0] == 'active':d} {self._address(*far)}" if far else ""),
                f"port_attribute {address} {CLASS_IDS['smp']} {ATTRIBUTE_IDS['smp', 'PortInfo']}"
                f" {info:0{attributes.SIZE * 2}x}")

    def _node_lines(self, name):
        node, number = self.topology.nodes[name], self._numbers[name]
        settings = self._settings[name]
        fec, tick, redirect = settings["fec"], settings["tick"], settings["redirect"]
        if tick == "by_device_id":
            tick = attributes.TICKS.get(node.device_id)
        other_lid = FIRST_REDIRECTED_LID + number
        # Where the redirection leads, and whether a PMA is there.
        lid, qp, answers = {None: (0, 0, False), "qp": (self.lid(name), REDIRECTED_QP, True),
                            "lid": (other_lid, 1, True), "loop": (self.lid(name), 1, False),
                            "gid": (0, 1, False)}[redirect]
        yield (f"knobs {number} delay_ns {round(settings['delay'] * 1e9)} queue {settings['queue']}"
               f" m_key {settings['m_key']} m_key_level {settings['m_key_level']}"
               f" features {attributes.features(settings['pma'], settings['details'], fec)}"
               f" pma_status {settings['pma_status']} redirects {bool(redirect):d}"
               f" pma_lid {lid * answers} pma_qp {qp}")
        yield f"lid {other_lid}" + f" {self._address(*self._end_port(name))}" * (redirect == "lid")
        for key, data in {
            ("smp", "NodeInfo"): attributes.node_info(node),
            ("smp", "NodeDescription"): node.description.ljust(DESCRIPTION_SIZE, b"\0"),
            ("smp", "SwitchInfo"): node.is_switch and attributes.switch_info(),
            ("smp", "SMInfo"): name == self.sm_host
            and attributes.sm_info(node.guid + (not node.is_switch)),
            ("smp", "PortInfoExtended"): fec and attributes.port_info_extended(fec),
            ("pma", "ClassPortInfo"): attributes.class_port_info(
                node.is_switch, settings["pma"], settings["xmit_wait"], fec, lid, qp),
            ("pma", "PortSamplesControl"): tick is not None
            and attributes.port_samples_control(tick),
        }.items():
            yield (f"attribute {number} {CLASS_IDS[key[0]]} {ATTRIBUTE_IDS[key]}"
                   + (f" {data.hex()}" if data else ""))

    def _show_local_port(self, end):
        state, phys_state, rate = self._link(end)
        lanes, speed = parse_rate(rate)
        self._devices[end.name].set(end.port, state=state, phys_state=phys_state, width=f"{lanes}x",
                                    speed=speed, lid=self._lids[end], sm_lid=self.lid(self.sm_host),
                                    cap_mask=self._capability_masks(end)[0])
