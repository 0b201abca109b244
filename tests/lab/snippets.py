# SPDX-License-Identifier: MIT
"""The files of conf/ as tests use them, and series that a saved tree cannot give."""
import contextlib
import re
import socket

from .collectd import Collectd
from .common import CHECKOUT, PATIENCE
from .servers import TYPES_DB, InfluxDB, free_port


def snippet(name, changes=None):
    """The text of a file in conf/, with the given ports and paths replaced."""
    text = (CHECKOUT / "conf" / name).read_text()
    for old, new in (changes or {}).items():
        assert old in text, f"conf/{name} has no {old}"
        text = text.replace(old, str(new))
    return text


def drop_in(*enabled, name="rdma.conf"):
    """A file for systemd, with the optional settings whose names hold one of these words."""
    text = snippet(f"systemd/{name}")
    for word in enabled:
        text, count = re.subn(rf"^#(\w*{word}\w*=)", r"\1", text, flags=re.MULTILINE)
        assert count, f"{name} has no optional {word}"
    return text


@contextlib.contextmanager
def influxdb_for_collectd(settings=""):
    """Gives InfluxDB with the shipped input, and the shipped snippet that sends to it."""
    port = {"25826": free_port()}
    section = snippet("influxdb/influxdb.conf", {**port, "/usr/share/collectd/types.db": TYPES_DB})
    with InfluxDB(section + settings) as influxdb:
        yield influxdb, snippet("influxdb/collectd.conf", port)


class Node(Collectd):
    """collectd with a host name and a snippet. It reads a saved tree, unless that is None."""

    def __init__(self, name, tree, text):
        super().__init__(tree and tree.option, extra="\n".join([
            f'Hostname "{name}"', "LoadPlugin unixsock",
            "<Plugin unixsock>", 'SocketFile "control"', "</Plugin>", text]))
        self.name, self.tree = name, tree

    def put(self, series, points):
        """Dispatch (time, value) points as if the plugin had, and wait until they are written."""
        instance, name = series.split("/")
        values = [f'PUTVAL "{self.name}/rdma-{instance}/{name}" {when:.3f}:{value}\n'
                  for when, value in points]
        expected = self.count(series) + len(values)
        with socket.socket(socket.AF_UNIX) as control, control.makefile() as replies:
            control.settimeout(PATIENCE)
            self.wait_until(lambda: control.connect_ex(str(self.folder / "control")) == 0)
            for value in values:
                control.sendall(value.encode())
                assert replies.readline().startswith("0 ")
        self.wait_until(lambda: self.count(series) == expected, f"{series} to be written")
