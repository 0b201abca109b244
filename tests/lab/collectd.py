# SPDX-License-Identifier: MIT
"""Runs real collectd and records all that it dispatches, through capture.c."""
import collections
import contextlib
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from .common import BUILD, LAB_ROOT, PATIENCE, descriptors, helper, thread_names, wait_until

CYCLE_END = "host-self/count-devices"
TICKS_PER_SECOND = 2**30
SEVERITIES = {1: "failure", 2: "warning", 4: "okay"}
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|: runtime error: ")

# `value` is the only value of a list, or a tuple if its type has several data sources.
Sample = collections.namedtuple("Sample", "time interval value")
Notification = collections.namedtuple("Notification", "plugin series time severity message")


def _parse_sample(text):
    when, interval, *fields = text.split("\t")
    values = tuple(float(field[1:]) if field[0] == "f" else int(field[1:]) for field in fields)
    return Sample(int(when) / TICKS_PER_SECOND, int(interval) / TICKS_PER_SECOND,
                  values[0] if len(values) == 1 else values)


class Collectd:
    """A collectd daemon for the length of a `with` block, which fails if the daemon does.

    options   the inside of <Plugin rdma>; None leaves the plugin out
    extra     further configuration, where LoadPlugin finds the stock plugins
    user      run as this user, with no capabilities
    netns     run in this network namespace, as made by `ip netns add`
    prefix    words to put before the command, such as ["prlimit", "--nofile=1024"]
    library   the plugin to load, in place of this build's rdma.so
    """

    def __init__(self, options="", *, extra="", interval=0.2, user=None, netns=None, prefix=(),
                 env=None, library=BUILD / "rdma.so"):
        self.options, self.extra, self.interval = options, extra, interval
        self.user, self.netns, self.prefix, self.env = user, netns, prefix, env or {}
        self.library = library
        self.pid = None
        self._process = None
        self._capture = None
        self._final_log = None
        self._partial_line = ""
        # Samples stay text until asked for: parsing them all is too slow under emulation.
        self._samples = collections.defaultdict(list)
        self._order = []
        self._cycle_times = {}
        self._cycle_intervals = {}
        self._notifications = []

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            command = self._prepare("-f")
            self._capture = cleanup.enter_context(
                open(self.folder / "capture", errors="backslashreplace"))
            with open(self.folder / "log", "w") as log:
                self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log,
                                                 stderr=log, start_new_session=True)
            cleanup.callback(self._end)
            self.wait_until(lambda: self.pid, "collectd to start")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, failure_type, failure, traceback):
        __tracebackhide__ = True
        with self._cleanup:
            if failure is None:
                self.stop()
            else:
                print(self.report())

    def check(self):
        """Run `collectd -T` instead of the daemon. Return its exit status and its log."""
        with tempfile.TemporaryDirectory() as folder:
            self.folder = Path(folder)
            done = subprocess.run(self._prepare("-T"), stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT, errors="backslashreplace",
                                  timeout=PATIENCE)
        assert not SANITIZER_REPORT.search(done.stdout), done.stdout
        return done.returncode, done.stdout

    def stop(self):
        """End the daemon, check that it ended well, and return the seconds that took."""
        __tracebackhide__ = True
        started = time.monotonic()
        if self._process.poll() is None:
            os.kill(self.pid, signal.SIGTERM)
        wait_until(lambda: self._process.poll() is not None, "collectd to exit")
        took = time.monotonic() - started
        if self._process.returncode or SANITIZER_REPORT.search(self.log):
            raise AssertionError(f"collectd ended badly, with status {self._process.returncode}\n"
                                 f"{self.log}")
        return took

    def kill(self):
        """End the daemon as a crash would. Leaving the block then checks nothing more."""
        os.kill(self.pid, signal.SIGKILL)
        self._process.wait(PATIENCE)
        self._process.returncode = 0

    @contextlib.contextmanager
    def stopped(self):
        """Keep all of the daemon's threads stopped for the length of a `with` block."""
        os.kill(self.pid, signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, self.pid, os.WSTOPPED)
            yield
        finally:
            os.kill(self.pid, signal.SIGCONT)

    @property
    def log(self):
        """All of the log so far. Lines start with [error], [warning], [notice] or [info]."""
        if self._final_log is not None:
            return self._final_log
        return (self.folder / "log").read_text(errors="backslashreplace")

    @property
    def notifications(self):
        self._read()
        return list(self._notifications)

    def samples(self, series, plugin="rdma"):
        """Every Sample of a series such as "mlx5_0-port1/errors-symbol_error", oldest first."""
        return [_parse_sample(text) for text in self._texts(series, plugin)]

    def history(self, series, plugin="rdma"):
        return [sample.value for sample in self.samples(series, plugin)]

    def count(self, series, plugin="rdma"):
        return len(self._texts(series, plugin))

    def latest(self, series, plugin="rdma"):
        """The newest value, however old, or None."""
        texts = self._texts(series, plugin)
        return _parse_sample(texts[-1]).value if texts else None

    def series(self, plugin="rdma"):
        """The names of all series seen so far."""
        self._read()
        return {series for owner, series in self._samples if owner == plugin}

    def last_cycle(self, end=CYCLE_END, plugin="rdma"):
        """Map each series to its value, for the samples between the last two of `end`."""
        self.wait_until(lambda: self.count(end, plugin), f"a sample of {end}")
        cycle = {}
        for owner, series, text in reversed(self._order):
            if owner != plugin or (not cycle and series != end):
                continue
            if cycle and series == end:
                break
            if series not in cycle:
                when, interval, cycle[series] = _parse_sample(text)
                self._cycle_times[series], self._cycle_intervals[series] = when, interval
        return cycle

    def wait_until(self, condition, what="the condition", timeout=PATIENCE):
        """Like lab.wait_until, but fail at once if the daemon is gone."""
        __tracebackhide__ = True

        def met():
            status = self._process.poll()
            self._read()
            result = condition()
            if not result and status is not None:
                raise AssertionError(f"collectd exited with {status} while waiting for {what}\n"
                                     f"{self.log}")
            return result

        return wait_until(met, what, timeout)

    def wait_for(self, series, expected=lambda value: True, plugin="rdma", timeout=PATIENCE):
        """Wait until the newest sample or a later one equals or satisfies `expected`; return it."""
        __tracebackhide__ = True
        matches = expected if callable(expected) else lambda value: value == expected
        first = max(self.count(series, plugin) - 1, 0)

        def matching():
            values = (_parse_sample(text).value for text in self._texts(series, plugin)[first:])
            return [value for value in values if matches(value)]

        try:
            return self.wait_until(matching, f"{series} to be {expected}", timeout)[0]
        except AssertionError as failure:
            seen = self.history(series, plugin)[-10:]
            raise AssertionError(f"{failure}; its last values: {seen}") from None

    def wait_cycles(self, cycles=1, series=CYCLE_END, plugin="rdma", timeout=PATIENCE):
        """Wait for that many samples stamped after now. Two enclose a whole new cycle."""
        __tracebackhide__ = True
        now = time.time()

        def enough():
            texts = self._texts(series, plugin)
            return len(texts) >= cycles and _parse_sample(texts[-cycles]).time > now

        self.wait_until(enough, f"{cycles} new samples of {series}",
                        timeout + cycles * self.interval)

    def fresh_cycle(self):
        """Like last_cycle(), for one that has every healthy device as read after now."""
        __tracebackhide__ = True
        now = time.time()

        def complete():
            cycle = self.last_cycle()
            # On a busy machine a device can miss its cycle, or be delivered by the next.
            newest = {series.split("/")[0].split("-")[0]: series for series in cycle
                      if not series.startswith(("host-", "job-"))}
            # A first reading that came late brings the facts, which no steady cycle has. Their
            # interval is a multiple of collectd's, which it has rounded down.
            if self.interval < 59 and any(self._cycle_intervals[name] > 59 for name in cycle):
                return False
            return (len(newest) >= cycle[CYCLE_END] - cycle.get("host-self/count-stuck_devices", 0)
                    and all(self._cycle_times[series] > now for series in newest.values())
                    and cycle)

        self.wait_cycles(2)
        return self.wait_until(complete, "a whole new cycle")

    def descriptors(self, part=""):
        """The paths that the daemon has open and that contain `part`."""
        return [path for path in descriptors(self.pid) if part in path]

    def threads(self, name):
        return list(thread_names(self.pid).values()).count(name)

    def warnings(self):
        """The plugin's warnings and errors so far."""
        return re.findall(r"^\[(?:warning|error)\] rdma plugin: (.*)", self.log, re.MULTILINE)

    def wait_for_log(self, pattern, timeout=PATIENCE):
        """Wait for a regular expression to match in the log, and return the match."""
        __tracebackhide__ = True
        return self.wait_until(lambda: re.search(pattern, self.log, re.MULTILINE),
                               f"/{pattern}/ in the log", timeout)

    def wait_for_notification(self, pattern, timeout=PATIENCE):
        """Return the first notification whose message matches a regular expression."""
        __tracebackhide__ = True
        return self.wait_until(
            lambda: next((n for n in self._notifications if re.search(pattern, n.message)), None),
            f"a notification with /{pattern}/", timeout)

    def report(self, limit=200):
        """What was seen, for the output of a failed test."""
        self._read()
        lines = [f"{plugin}/{series} = {_parse_sample(texts[-1]).value} ({len(texts)} samples)"
                 for (plugin, series), texts in sorted(self._samples.items())[:limit]]
        return "\n".join([f"--- {len(lines)} of {len(self._samples)} series", *lines,
                          "--- notifications", *map(str, self._notifications),
                          "--- log", self.log])

    def _reachable(self, path):
        """Another user may not be allowed into the checkout, so they get a copy."""
        return Path(shutil.copy(path, self.folder)) if self.user else path

    def _load(self, library):
        return f'PluginDir "{self._reachable(library).parent}"\nLoadPlugin {library.stem}'

    def _configuration(self):
        stock = LAB_ROOT / "usr/lib/collectd"
        lines = [
            'Hostname "lab"', "FQDNLookup false", f'BaseDir "{self.folder}"',
            f'TypesDB "{self._reachable(LAB_ROOT / "usr/share/collectd/types.db")}"',
            f"Interval {self.interval}",
            # One writer keeps the samples in the order of their dispatch.
            "WriteThreads 1",
            self._load(helper("capture.so")),
        ]
        if self.options is not None:
            lines.append(self._load(self.library))
        if self.options:
            lines.append(f"<Plugin rdma>\n{self.options}\n</Plugin>")
        for name in re.findall(r'LoadPlugin\s+"?(\w+)', self.extra):
            if (stock / f"{name}.so").exists():
                self._reachable(stock / f"{name}.so")
        lines += [f'PluginDir "{self.folder if self.user else stock}"', self.extra, ""]
        return "\n".join(lines)

    def _prepare(self, mode):
        """Fill the daemon's folder and return its command."""
        config = self.folder / "collectd.conf"
        config.write_text(self._configuration())
        (self.folder / "capture").touch()
        daemon = self._reachable(LAB_ROOT / "usr/sbin/collectd")

        command = ["ip", "netns", "exec", self.netns] if self.netns else []
        command += self.prefix
        if self.user:
            account = pwd.getpwnam(self.user)
            for path in [self.folder, *self.folder.iterdir()]:
                os.chown(path, account.pw_uid, account.pw_gid)
            command += ["setpriv", f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}",
                        "--clear-groups"]
        env = {"LAB_CAPTURE": self.folder / "capture", **self.env}
        if preload := os.environ.get("RDMA_PRELOAD"):
            env["LD_PRELOAD"] = f"{preload} {env.get('LD_PRELOAD', '')}".strip()
        command += ["env", *(f"{name}={value}" for name, value in env.items())]
        return [str(word) for word in [*command, daemon, mode, "-C", config]]

    def _end(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            # A thread inside a hung driver outlives even this, until its device is removed.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        self._read()
        self._final_log = self.log

    def _texts(self, series, plugin):
        self._read()
        return self._samples.get((plugin, series), [])

    def _read(self):
        if self._capture.closed:
            return
        *lines, self._partial_line = (self._partial_line + self._capture.read()).split("\n")
        for line in lines:
            if line[0] == "V":
                _, plugin, series, text = line.split("\t", 3)
                self._samples[plugin, series].append(text)
                self._order.append((plugin, series, text))
            elif line[0] == "N":
                _, plugin, series, when, severity, message = line.split("\t")
                self._notifications.append(Notification(
                    plugin, series, int(when) / TICKS_PER_SECOND, SEVERITIES[int(severity)],
                    message))
            else:
                self.pid = int(line[2:])
