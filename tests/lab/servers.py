# SPDX-License-Identifier: MIT
"""Debian's InfluxDB, Graphite, Prometheus and node_exporter, each for the length of a `with` block.

They run from build/lab/root, listen on free loopback ports only, and call nobody.
"""
import contextlib
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from .common import LAB_ROOT, PATIENCE, wait_until

LOOPBACK = "127.0.0.1"
PROGRAMS = LAB_ROOT / "usr/bin"
TYPES_DB = LAB_ROOT / "usr/share/collectd/types.db"

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_ports_given = set()


def free_port():
    """A loopback port that is free for TCP and UDP, and that the kernel gives to no client."""
    first_ephemeral = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    for port in random.sample(range(1024, first_ephemeral), 100):
        with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
            with contextlib.suppress(OSError):
                tcp.bind((LOOPBACK, port))
                udp.bind((LOOPBACK, port))
                if port not in _ports_given:
                    _ports_given.add(port)
                    return port
    raise AssertionError("no free port")


def http(port, path, body=None, **parameters):
    """GET, or POST a body, on loopback. Return the reply's text, or fail with it."""
    url = f"http://{LOOPBACK}:{port}{path}?{urllib.parse.urlencode(parameters)}"
    try:
        with _direct.open(url, None if body is None else body.encode(), PATIENCE) as reply:
            return reply.read().decode()
    except urllib.error.HTTPError as refusal:
        raise AssertionError(f"{url}: {refusal.code} {refusal.read().decode()}") from None


def promtool(*words, text=None):
    """Return promtool's status and output, as of promtool("check", "metrics", text=metrics)."""
    done = subprocess.run([PROGRAMS / "promtool", *words], input=text, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=PATIENCE)
    return done.returncode, done.stdout


class _Server:
    """Subclasses give _commands(), which fills self.folder, and _ready(). `port` speaks HTTP."""

    _environment = {}

    def __init__(self, patience=PATIENCE):
        self.port, self.patience = free_port(), patience

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            log = cleanup.enter_context(open(self.folder / "log", "a"))
            # A bare environment holds no proxy and no setting that overrides the files.
            env = {"PATH": os.defpath, "HOME": str(self.folder), **self._environment}
            self._processes = []
            for command in self._commands():
                process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log,
                                           stderr=log, cwd=self.folder, env=env)
                cleanup.callback(process.wait)
                cleanup.callback(process.kill)
                self._processes.append(process)
            wait_until(self._started, f"{type(self).__name__} to start", self.patience)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, failure_type, failure, traceback):
        with self._cleanup:
            if failure is not None:
                print(f"--- log of {type(self).__name__}\n{self.log[-4000:]}")

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="backslashreplace")

    def _started(self):
        assert all(process.poll() is None for process in self._processes), self.log
        try:
            return self._ready()
        except (OSError, AssertionError):
            return False

    def _write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name


class InfluxDB(_Server):
    """InfluxDB 1.x with one database. `extra` is further configuration, such as an input."""

    def __init__(self, extra="", database="collectd"):
        super().__init__()
        self.extra, self.database = extra, database

    def write(self, lines):
        """Store line protocol, or fail with the server's reason."""
        http(self.port, "/write", lines, db=self.database)

    def query(self, text):
        """The series of one statement, as the server gives them, with times in milliseconds."""
        result, = json.loads(http(self.port, "/query", "", db=self.database, q=text,
                                  epoch="ms"))["results"]
        assert "error" not in result, f"{text}: {result['error']}"
        return result.get("series", [])

    def rows(self, text):
        """The same as one list of dictionaries, each with its row's columns and tags."""
        return [{**series.get("tags", {}), **dict(zip(series["columns"], values))}
                for series in self.query(text) for values in series.get("values", [])]

    def _commands(self):
        config = self._write("influxdb.conf", f"""
            reporting-enabled = false
            bind-address = "{LOOPBACK}:{free_port()}"
            [meta]
            dir = "{self.folder}/meta"
            [data]
            dir = "{self.folder}/data"
            wal-dir = "{self.folder}/wal"
            query-log-enabled = false
            [monitor]
            store-enabled = false
            [subscriber]
            enabled = false
            [http]
            bind-address = "{LOOPBACK}:{self.port}"
            log-enabled = false
            {self.extra}\n""")
        return [[PROGRAMS / "influxd", "-config", config]]

    def _ready(self):
        self.query(f'CREATE DATABASE "{self.database}"')
        # Inputs open after the HTTP service.
        return "Listening for signals" in self.log


class Graphite(_Server):
    """carbon-cache on `line_port` and graphite-web, given the text of carbon's two rule files."""

    _environment = {"PYTHONPATH": f"{LAB_ROOT}/usr/lib/python3/dist-packages:.",
                    "GRAPHITE_SETTINGS_MODULE": "web_settings",
                    "DJANGO_SETTINGS_MODULE": "graphite.settings"}

    def __init__(self, schemas, aggregation=""):
        super().__init__()
        self.schemas, self.aggregation = schemas, aggregation
        self.line_port, self._cache_port = free_port(), free_port()

    def send(self, points):
        """Send (path, value, time) triples to carbon."""
        with socket.create_connection((LOOPBACK, self.line_port)) as connection:
            connection.sendall("".join("%s %s %d\n" % point for point in points).encode())

    def render(self, target, since="-10min", until="now"):
        """Map each series of a target to its (time, value) points that have a value."""
        reply = http(self.port, "/render", target=target, format="json", until=until,
                     **{"from": since})
        return {series["target"]: [(when, value) for value, when in series["datapoints"]
                                   if value is not None] for series in json.loads(reply)}

    def _commands(self):
        (self.folder / "whisper").mkdir()
        self._write("storage-schemas.conf", self.schemas)
        self._write("storage-aggregation.conf", self.aggregation)
        carbon = self._write("carbon.conf", "\n".join([
            "[cache]", f"LOCAL_DATA_DIR = {self.folder}/whisper",
            *(f"{name}_DIR = {self.folder}" for name in ("STORAGE", "CONF", "LOG", "PID")),
            f"LINE_RECEIVER_INTERFACE = {LOOPBACK}", f"LINE_RECEIVER_PORT = {self.line_port}",
            f"CACHE_QUERY_INTERFACE = {LOOPBACK}", f"CACHE_QUERY_PORT = {self._cache_port}",
            "PICKLE_RECEIVER_PORT = 0", "CARBON_METRIC_INTERVAL = 0",
            "MAX_CREATES_PER_MINUTE = inf", "MAX_UPDATES_PER_SECOND = inf",
            "WHISPER_SPARSE_CREATE = True", "WHISPER_FALLOCATE_CREATE = False",
            # Otherwise carbon posts each new name to port 80.
            "ENABLE_TAGS = False", ""]))
        settings = {
            "SECRET_KEY": "lab", "TIME_ZONE": "UTC", "TAGDB": None,
            "CARBONLINK_HOSTS": [f"{LOOPBACK}:{self._cache_port}"],
            "GRAPHITE_ROOT": f"{LAB_ROOT}/usr/share/graphite-web",
            **{f"{name}_DIR": str(self.folder) for name in ("STORAGE", "CONF", "LOG")}}
        self._write("web_settings.py", "".join(f"{k} = {v!r}\n" for k, v in settings.items()))
        serve = ("from django.core.wsgi import get_wsgi_application as application\n"
                 "from wsgiref.simple_server import make_server\n"
                 f"make_server('{LOOPBACK}', {self.port}, application()).serve_forever()")
        return [[sys.executable, PROGRAMS / "carbon-cache", f"--config={carbon}", "--debug",
                 "start"], [sys.executable, "-c", serve]]

    def _ready(self):
        self.send([])
        return self.render("constantLine(1)")


class Prometheus(_Server):
    """Prometheus, given the text of prometheus.yml. Its first scrape comes after five seconds."""

    def __init__(self, configuration, patience=PATIENCE, data="data"):
        super().__init__(patience)
        self.configuration, self.data = configuration, data

    def query(self, expression):
        """The (labels, value) pairs of an instant query."""
        reply = json.loads(http(self.port, "/api/v1/query", query=expression))
        return [(row["metric"], float(row["value"][1])) for row in reply["data"]["result"]]

    def _commands(self):
        config = self._write("prometheus.yml", self.configuration)
        return [[PROGRAMS / "prometheus", f"--config.file={config}",
                 f"--storage.tsdb.path={self.folder / self.data}",
                 f"--web.listen-address={LOOPBACK}:{self.port}"]]

    def _ready(self):
        return http(self.port, "/-/ready")


class NodeExporter(_Server):
    """node_exporter with only its textfile collector, which reads *.prom in a folder."""

    def __init__(self, textfile_folder):
        super().__init__()
        self._flags = ["--collector.textfile", f"--collector.textfile.directory={textfile_folder}"]

    def metrics(self):
        """The text of one scrape. It tells whether the collector failed."""
        return http(self.port, "/metrics")

    def _commands(self):
        return [[PROGRAMS / "prometheus-node-exporter", "--collector.disable-defaults",
                 *self._flags, "--web.disable-exporter-metrics",
                 f"--web.listen-address={LOOPBACK}:{self.port}"]]

    def _ready(self):
        return self.metrics()


class InfinibandCollector(NodeExporter):
    """node_exporter with only its infiniband collector."""

    def __init__(self, sysfs="/sys"):
        super().__init__(None)
        self._flags = ["--collector.infiniband", f"--path.sysfs={sysfs}"]

    @property
    def pid(self):
        return self._processes[0].pid
