# SPDX-License-Identifier: MIT
"""The monitors being compared, each behind the same few calls."""
import collections
import functools
import re
import time
from pathlib import Path

from lab import BUILD, Collectd
from lab.common import thread_names
from lab.servers import InfinibandCollector

SAME_SERIES = 'Naming "infiniband"\nCollect "port"'
USUAL_LIMIT = ["prlimit", "--nofile=1024"]


def thread_seconds(pid, wanted):
    return sum(int(Path(f"/proc/{pid}/task/{thread}/schedstat").read_text().split()[0])
               for thread, name in thread_names(pid).items() if wanted(name)) / 1e9


def guest_seconds():
    """The time that any task has run on any CPU, but for this script."""
    # A CPU's total gains a task's time when the task leaves it, but the task's own at each tick.
    time.sleep(0.001)
    own = time.process_time()
    lines = [line.split() for line in Path("/proc/schedstat").read_text().splitlines()]
    return sum(int(words[7]) for words in lines if words[0].startswith("cpu")) / 1e9 - own


def private_kib(pid):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


class InCollectd:
    """The stock plugin if `options` is None, and otherwise the plugin in `library`."""

    def __init__(self, options, ports, interval, library=BUILD / "rdma.so"):
        self.ports, self.interval, self.ours = ports, interval, options is not None
        self.own_plugin = library.stem
        self.plugin = self.own_plugin if options == "" else "infiniband"
        self.state = "gauge-state" if options == "" else "ib_state"
        self.daemon = Collectd(options, extra="" if self.ours else "LoadPlugin infiniband",
                               interval=interval, prefix=USUAL_LIMIT, library=library)

    def __enter__(self):
        self.pid = self.daemon.__enter__().pid
        self.daemon.wait_until(lambda: len(self._states()) == self.ports, "every port", 300)
        return self

    def __exit__(self, *failure):
        self.daemon.__exit__(None, None, None)

    def _states(self):
        return sorted(name for name in self.daemon.series(self.plugin) if name.endswith(self.state))

    def await_gap(self):
        """Sleep until shortly before a cycle begins. The first may have upset the schedule."""
        first = self._states()[0]
        self.daemon.wait_until(lambda: self.daemon.count(first, self.plugin) > 1, "a cycle", 300)
        began = self.daemon.samples(first, self.plugin)[-1].time
        time.sleep((began - 0.3 * self.interval - time.time()) % self.interval)

    def run(self, start, cycles):
        time.sleep(max(0, start + cycles * self.interval - time.time()))

    def excluded_seconds(self):
        return thread_seconds(self.pid, lambda name: name.startswith("writer"))

    def results(self, start, end):
        """Port readings, value lists, and seconds of wall time for each cycle, in a stretch."""
        # Series that come less often than every cycle, as those of `info` do, are not counted.
        times = {name: [sample.time for sample in self.daemon.samples(name, self.plugin)
                        if start < sample.time < end and sample.interval < 1.5 * self.interval]
                 for name in self.daemon.series(self.plugin) if not name.startswith("host-")}
        readings = sum(len(times[name]) for name in self._states())
        if self.ours:
            walls = [sample.value / 1e6 for sample
                     in self.daemon.samples("host-self/gauge-cycle_microseconds", self.own_plugin)
                     if start < sample.time < end]
        else:
            # From its first value to its last, which leaves out its search for ports.
            walls = [max(cycle) - min(cycle) for cycle in zip(*times.values())]
        return readings, sum(map(len, times.values())), walls


class InfinibandExporter(InfinibandCollector):
    """node_exporter's infiniband collector, scraped once an interval."""

    def __init__(self, ports, interval):
        super().__init__()
        self.ports, self.interval, self._scrapes = ports, interval, []

    def await_gap(self):
        self._scrapes.clear()

    def run(self, start, cycles):
        for cycle in range(1, cycles + 1):
            self._scrapes.append(self.metrics())
            time.sleep(max(0, start + cycle * self.interval - time.time()))

    def excluded_seconds(self):
        return 0

    def results(self, start, end):
        text = "".join(self._scrapes)
        walls = re.findall(r'^node_scrape_collector_duration_seconds\S+ (\S+)', text, re.MULTILINE)
        return (text.count("\nnode_infiniband_state_id{"), text.count("\nnode_infiniband_"),
                [float(wall) for wall in walls])


# `make` takes the number of ports and the interval.
Contender = collections.namedtuple("Contender", "title make most_ports", defaults=[float("inf")])


def in_collectd(options, **keywords):
    return functools.partial(InCollectd, options, **keywords)


def other_build(name, folder):
    """Our defaults, as another build has them."""
    return Contender(f"{name}, defaults", in_collectd("", library=folder / "rdma.so"))


CONTENDERS = {
    "stock": Contender("stock plugin", in_collectd(None)),
    "node_exporter": Contender("node_exporter", InfinibandExporter),
    "same": Contender("ours, same series", in_collectd(SAME_SERIES)),
    "sysfs": Contender("ours, same by sysfs",
                       in_collectd(f'{SAME_SERIES}\nPortCounterSource "sysfs"')),
    "defaults": Contender("ours, defaults", in_collectd("")),
    # It reads every port by MAD, and libibumad reaches no more.
    "bare": Contender("bare plugin", in_collectd("", library=BUILD / "bench/bare.so"), 64),
}
