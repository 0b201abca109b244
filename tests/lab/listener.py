# SPDX-License-Identifier: MIT
"""`rdmastat --listen` on loopback, and reading Prometheus's text format."""
import gzip
import http.client
import re
from pathlib import Path

from .common import PATIENCE, wait_until
from .rdmastat import Repeating

ANNOUNCEMENT = re.compile(r"serving http://\[?([^\]]+)\]?:(\d+)/metrics")


def parse_metrics(text):
    """Map each series, as it is written, to its value."""
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    values = {name: float(value) for name, value in pairs}
    assert len(values) == len(pairs)
    return values


def request(address, path="/metrics", method="GET", **more):
    """The reply, with its body as `text`."""
    connection = http.client.HTTPConnection(*address, timeout=PATIENCE)
    try:
        connection.request(method, path, **more)
        reply = connection.getresponse()
        body = reply.read()
        is_packed = reply.getheader("Content-Encoding") == "gzip"
        reply.text = (gzip.decompress(body) if is_packed else body).decode()
        return reply
    finally:
        connection.close()


def scrape(address, **more):
    reply = request(address, **more)
    assert reply.status == 200, reply.text
    return parse_metrics(reply.text)


def announced_address(read_log):
    found = wait_until(lambda: ANNOUNCEMENT.search(read_log()), "rdmastat to serve")
    return found[1], int(found[2])


def reader_of(pid):
    """The child that takes the readings and serves them."""
    child, = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


class Listener(Repeating):
    """It has made its first reading when the block begins."""

    def __init__(self, *words, listen="127.0.0.1:0"):
        super().__init__("--listen", listen, *words)

    def __enter__(self):
        super().__enter__()
        try:
            self.address = announced_address(lambda: self.errors)
            self.pid = reader_of(self.process.pid)
        except BaseException as failure:
            self.__exit__(type(failure), failure, None)
            raise
        return self

    def scrape(self):
        return scrape(self.address)

    def wait_value(self, series, value):
        """None waits for it to be absent. Returns the scrape that showed it."""
        def shown():
            values = self.scrape()
            return values.get(series) == value and values

        return wait_until(shown, f"{series} to be {value}")
