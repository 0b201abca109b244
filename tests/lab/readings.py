# SPDX-License-Identifier: MIT
"""One lasting rdmastat that reads only when told to, so that a test decides what each sees."""
import json

from .common import wait_until
from .rdmastat import Repeating


def port_values(found, device=None, port=1):
    """A port's samples by name; the common series go over a driver's of the same name."""
    return {s["name"]: s["value"] for s in sorted(found, key=lambda s: s["scope"] == "port")
            if s.get("port") == port and device in (None, s.get("device"))}


class OnDemand(Repeating):
    def __init__(self, folder, *words):
        self._report = folder / "report"
        super().__init__("--format", "json", "--on-stdin", "--output", self._report, *words)

    def read(self, device):
        self._report.unlink(missing_ok=True)
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()
        wait_until(self._report.exists, "a report")
        return port_values(json.loads(self._report.read_text())["samples"], device)
