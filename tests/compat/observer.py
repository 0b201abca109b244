# SPDX-License-Identifier: MIT
"""Runs the product for a scenario, and gathers the facts."""
import contextlib
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import Collectd, wait_until
from lab.common import PATIENCE, helper
from lab.rdmastat import RDMASTAT, Repeating, rdmastat

from . import formats, golden

# A busy machine must not make a device look stuck.
SLOW = f"--timeout={PATIENCE}"
INTERVAL = 0.1
# A file that is missing is another read error each time it is tried.
VARYING = r"cycle_(micro)?seconds|read_errors"


def finished(*words, **popen):
    """Run rdmastat to its end, whatever its status."""
    popen = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **popen}
    return subprocess.run([RDMASTAT, *map(str, words)], stderr=subprocess.PIPE, encoding="utf-8",
                          timeout=2 * PATIENCE, **popen)


def side_by_side(function, items):
    """For work that mostly waits."""
    helper("capture.so")
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, items))


@contextlib.contextmanager
def on_demand(form, *words):
    """Yield a function that has one lasting rdmastat take a reading, and returns its facts."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "report")
        with Repeating(SLOW, "--format", form, "--on-stdin", "--output", output, *words) as stat:
            def read():
                output.unlink(missing_ok=True)
                stat.process.stdin.write(b"\n")
                stat.process.stdin.flush()
                wait_until(output.exists, f"a report in {form}")
                return formats.PARSERS[form](output.read_text())

            yield read


class Observer:
    """The facts of one scenario. While recording, nothing is `expected`.

    Two expressions are tried on "section name": `varying` hides a series' value behind a "*", and
    `ignored` drops the fact.
    """

    def __init__(self, expected=None):
        self.expected, self.facts = expected, {}
        self.varying, self.ignored = VARYING, r"(?!)"
        self._patience = PATIENCE

    def add(self, run, facts):
        self.facts.update(self._keyed(run, facts))

    def settle(self, run, read):
        """Add the facts of a product that is running, once it has caught up.

        That is when they are as expected, or while recording, when they have stopped changing.
        """
        deadline, history = time.monotonic() + self._patience, []
        while True:
            late = time.monotonic() > deadline
            history.append(facts := self._keyed(run, read()))
            if self.expected is None:
                if history[-4:] == [facts] * 4:
                    break
                assert not late, f"{run} keeps changing: {facts.items() ^ history[-2].items()}"
                time.sleep(INTERVAL)
            elif not self._lacks(run, facts):
                break
            elif late:
                # The test has failed, and need not wait as long for each further run.
                self._patience = 1
                break
        self.facts.update(facts)

    def watch(self, run, daemon):
        def read():
            daemon.wait_cycles(2)
            return formats.from_collectd(daemon)

        self.settle(run, read)

    def collectd(self, run, options):
        with Collectd(options, interval=INTERVAL) as daemon:
            self.watch(run, daemon)

    def reports(self, run, *words, forms=formats.PARSERS):
        for form in forms:
            self.add(run, formats.PARSERS[form](rdmastat(SLOW, "-f", form, *words).stdout))

    def table(self, run, *words):
        self.add(run, formats.from_table(rdmastat(SLOW, *words, INTERVAL, 1).stdout))

    def explain(self, run, names, published, *words):
        """What explain says of real names. A name that it lacks or gets wrong is not held to."""
        real = formats.series_names(" ".join(name for _, name, _ in published))
        for name, done in zip(names, side_by_side(
                lambda name: finished(SLOW, *words, "explain", name), names)):
            if done.returncode == 0 or self.expected is not None:
                given = sorted(formats.series_names(done.stdout) & real)
                self.add(run, [("explain", name, " ".join([f"exit={done.returncode}", *given]))])

    def published(self, run):
        return [(*key[1:], value) for key, value in self.facts.items() if key[0] == run]

    def _lacks(self, run, facts):
        """Whether a fact is missing or different, in the formats that this reading has."""
        forms = {key[1].split()[0] for key in facts or self.expected}
        return any(key[1].split()[0] in forms and was != golden.ABSENT
                   for key, was, _ in golden.differences(self.expected, facts, run))

    def _keyed(self, run, facts):
        keyed = {}
        for section, name, value in facts:
            if re.search(self.ignored, f"{section} {name}"):
                continue
            if re.search(self.varying, f"{section} {name}"):
                value = re.sub(r"^[\d.]+|^VALUE=.*", "*", value)
            key = run, section, name
            keyed[key] = f"{keyed[key]} and again {value}" if key in keyed else value
        return keyed


def check(scenario):
    """Run a scenario, and fail if it lost or changed anything."""
    __tracebackhide__ = True
    observer = Observer(golden.load(scenario.__name__))
    with tempfile.TemporaryDirectory() as folder:
        scenario(observer, Path(folder))
    if found := golden.differences(observer.expected, observer.facts):
        raise AssertionError(golden.describe(scenario.__name__, found))
