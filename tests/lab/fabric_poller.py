# SPDX-License-Identifier: MIT
"""The group fabric in rdmastat, one reading at a time."""
import collections
import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
from pathlib import Path

from .common import PATIENCE
from .rdmastat import RDMASTAT
from .topology import LANE_GIGABITS, End, parse_rate

DOWN, ACTIVE = 1, 4
OK, WARNING, CRITICAL, UNKNOWN = range(4)


def bits_per_second(rate):
    lanes, speed = parse_rate(rate)
    return int(lanes * LANE_GIGABITS[speed] * 1e9)


class Reading:
    """One JSON report, with nodes under the topology's names.

    ports, switches  values by series name, for each End and each name
    own              the poller's own values
    far_ends         as in a Topology, for the ports that name one
    labels           what each node is called in the report
    times            when each port's counters were read, in seconds
    """

    def __init__(self, text, topology):
        names = {f"{node.guid:#018x}": name for name, node in topology.nodes.items()}
        ports, switches = collections.defaultdict(dict), collections.defaultdict(dict)
        self.own, self.far_ends, self.labels, self.times = {}, {}, {}, {}
        for sample in json.loads(text)["samples"]:
            if sample["scope"] != "fabric":
                continue
            values = self.own
            if "guid" in sample:
                name = names[sample["guid"]]
                self.labels[name] = sample["node"]
                end = End(name, sample.get("port"))
                values = ports[end] if end.port else switches[name]
            assert sample["name"] not in values, f"twice in a report: {sample}"
            values[sample["name"]] = sample["value"]
            if sample["name"] == "errors":
                self.times[end] = sample["time_ns"] / 1e9
            if sample["name"] == "link_info":
                self.far_ends[end] = End(names[sample["peer_guid"]], int(sample["peer_port"]))
                self.labels[self.far_ends[end].name] = sample["peer_node"]
        self.ports, self.switches = dict(ports), dict(switches)

    def column(self, series):
        """Its value for each port that has the series."""
        return {end: values[series] for end, values in self.ports.items() if series in values}

    def nonzero(self, series):
        """The ports or switches for which it is there and not 0, with its value."""
        return {
            subject: values[series] for subject, values in {**self.ports, **self.switches}.items()
            if values.get(series)
        }

    def live_links(self):
        """The far end and the rate of each active port."""
        return {end: (self.far_ends.get(end), self.ports[end].get("link_rate"))
                for end, state in self.column("state").items() if state == ACTIVE}


def links_of(found, topology):
    """What live_links() should give, from a Topology or from what ibnetdiscover found."""
    return {end: (far, bits_per_second(found.rates[end])) for end, far in found.far_ends.items()
            if topology.nodes[end.name].is_switch}


class Verdict:
    """What `rdmastat fabric` says in JSON.

    links     each link's ends as a set, worst first; a switch's one end has the port 0
    findings  in the same order, each as (id, severity, the End that shows it)
    """

    def __init__(self, text, topology):
        self.report = json.loads(text)
        self.links, self.findings, self.details = [], [], []
        for link in self.report["links"]:
            ends = [End(topology.name_of(int(end["guid"], 0)), end["port"]) for end in link["ends"]]
            self.links.append(set(ends))
            self.details += link["findings"]
            self.findings += [(finding["id"], finding["severity"], ends[finding["end"]])
                              for finding in link["findings"]]

    def detail(self, *finding):
        return self.details[self.findings.index(finding)]


def watch_fabric(*words, meanwhile, **popen):
    """Run `rdmastat fabric` on a terminal, and change the fabric between its two readings.

    Returns its status, its standard output and what the terminal showed.
    """
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0) as terminal, subprocess.Popen(
            [RDMASTAT, "fabric", *map(str, words), "3"], stdout=subprocess.PIPE, stderr=theirs,
            encoding="utf-8", start_new_session=True, **popen) as process:
        os.close(theirs)
        shown = b""
        while b"watching the counters" not in shown:
            assert select.select([terminal], [], [], PATIENCE)[0], shown
            shown += terminal.read(4096)
        os.killpg(process.pid, signal.SIGSTOP)
        try:
            meanwhile()
        finally:
            os.killpg(process.pid, signal.SIGCONT)
        with contextlib.suppress(OSError):
            while select.select([terminal], [], [], PATIENCE)[0]:
                shown += terminal.read(4096)
        output = process.communicate(timeout=PATIENCE)[0]
    return process.returncode, output, shown.decode()


class Poller:
    """Runs for the length of a `with` block, and sends no MAD between calls of read()."""

    def __init__(self, fabric, *words, **popen):
        self.fabric, self.words, self.popen = fabric, words, popen

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            self._log = cleanup.enter_context(tempfile.NamedTemporaryFile())
            self.process = cleanup.enter_context(subprocess.Popen(
                [RDMASTAT, "--collect", "fabric", "--collect-interval", "fabric=1", "--format",
                 "json", "--on-stdin", *map(str, self.words)],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, **self.popen))
            cleanup.callback(self.process.kill)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, failure_type, failure, traceback):
        with self._cleanup:
            if failure is not None:
                print(self.log)
                return
            self.process.stdin.close()
            assert self.process.wait(PATIENCE) == 0, self.log

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def read(self):
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        assert select.select([self.process.stdout], [], [], self.fabric.timeout)[0], "no report"
        return Reading(self.process.stdout.readline(), self.fabric.topology)

    def record(self):
        """A reading, and its MADs."""
        with self.fabric.recording() as mads:
            reading = self.read()
        return reading, mads

    def read_until(self, condition, readings):
        """The first that meets the condition, which must be among so many."""
        for _ in range(readings):
            if condition(reading := self.read()):
                return reading
        raise AssertionError(f"none of {readings} readings met the condition")
