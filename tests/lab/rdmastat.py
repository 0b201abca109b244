# SPDX-License-Identifier: MIT
"""Running rdmastat, and reading what it prints."""
import contextlib
import json
import re
import subprocess
import tempfile

from .common import BUILD, PATIENCE, wait_until

RDMASTAT = BUILD / "rdmastat"
COLUMNS = ("state", "link", "rx", "rx%", "tx", "tx%", "errors", "saturated")


def rdmastat(*words, status=0, **popen):
    """Run it to its end, which must be with `status`. Output that is not UTF-8 fails."""
    popen = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **popen}
    done = subprocess.run([RDMASTAT, *map(str, words)], encoding="utf-8", timeout=PATIENCE, **popen)
    assert done.returncode == status, f"{done.stdout}{done.stderr}"
    return done


def samples(text):
    """Map (scope, name, device or job) to each sample of one JSON report."""
    found = json.loads(text)["samples"]
    mapped = {(s["scope"], s["name"], s.get("device", s.get("job_id"))): s for s in found}
    assert len(mapped) == len(found)
    return mapped


def port_rows(text):
    """Map each port of one table to its cells."""
    table = re.search(r"^PORT.*?\n(.*?)^$", text + "\n", re.S | re.M)
    words = iter(table[1].split() if table else ())
    return {name: dict(zip(COLUMNS, words)) for name in words}


def job_rows(text):
    """Map each job of one table, as in "slurm 1", to its cells by their headings."""
    table = re.search(r"^JOB +(.*?)\n(.*?)^$", text + "\n", re.S | re.M)
    if not table:
        return {}
    headings = table[1].replace(" b/s", "").lower().split()
    rows = (line.rsplit(None, len(headings))
            for line in re.sub(r"\n +", " ", table[2]).splitlines())
    return {name: dict(zip(headings, cells)) for name, *cells in rows}


def number(cell):
    """The value of a cell such as 1.5G."""
    power = " kMGT".find(cell[-1])
    return float(cell) if power < 0 else float(cell[:-1]) * 1000 ** power


class Repeating:
    """rdmastat running for the length of a `with` block."""

    def __init__(self, *words):
        self.words = words

    def __enter__(self):
        with contextlib.ExitStack() as cleanup:
            out, err = (cleanup.enter_context(tempfile.NamedTemporaryFile()) for _ in range(2))
            self._names = out.name, err.name
            self.process = subprocess.Popen([RDMASTAT, *map(str, self.words)], stdout=out,
                                            stderr=err, stdin=subprocess.PIPE)
            cleanup.callback(self.process.stdin.close)
            cleanup.callback(self.process.wait, PATIENCE)
            cleanup.callback(self.process.terminate)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, failure_type, failure, traceback):
        with self._cleanup:
            if failure is not None:
                print(self.output[-3000:], self.errors)

    @property
    def output(self):
        return self._read(0)

    @property
    def errors(self):
        return self._read(1)

    def reports(self):
        """The whole tables so far."""
        return re.findall(r"^\d{4}-.*?\n\n(?:(?:JOB|COUNTER|No counter).*?\n\n)*", self.output,
                          re.S | re.M)

    def column(self, port, name):
        return [rows[port][name] for rows in map(port_rows, self.reports()) if port in rows]

    def wait_reports(self, count=2):
        """Two further reports enclose a whole new reading."""
        wanted = len(self.reports()) + count
        wait_until(lambda: len(self.reports()) >= wanted, "further reports")

    def wait_for(self, port, name, cell):
        wait_until(lambda: cell in self.column(port, name), f"{name} {cell} on {port}")

    def _read(self, index):
        with open(self._names[index], encoding="utf-8") as file:
            return file.read()
