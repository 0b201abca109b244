# SPDX-License-Identifier: MIT
"""Each output as facts: lists of (section, name, value). A series' value is the first word."""
import functools
import json
import re

from lab import LAB_ROOT

JSON_LABELS = ("device", "netdev", "port", "job_id", "job_kind")
STOCK_TYPES = "total_bytes|packets|errors|derive|count|bytes|gauge"


def _labels(pairs):
    return "".join(f" {key}={json.dumps(value)}" for key, value in sorted(pairs))


def from_json(text):
    facts = []
    for sample in json.loads(text)["samples"]:
        labels = _labels((key, sample[key]) for key in JSON_LABELS if key in sample)
        words = [json.dumps(sample.get("value")), *(sample.get(key, f"no-{key}") or "-"
                                                    for key in ("type", "kind", "unit"))]
        words += [f"no-{key}" for key, kind in (("help", str), ("time_ns", int))
                  if not isinstance(sample.get(key), kind)]
        facts.append((f"json {sample['scope']}{labels}", sample["name"], " ".join(words)))
    return facts


def _split(text, separator):
    return re.findall(rf"(?:[^{separator}\\]|\\.)+", text)


def _influx_pairs(parts):
    return [[re.sub(r"\\(.)", r"\1", half) for half in _split(part, "=")] for part in parts]


def from_influx(text):
    """An integer keeps its "i"."""
    facts = []
    for line in text.splitlines():
        key, fields, stamp = _split(line, " ")
        assert re.fullmatch(r"\d{19}", stamp), f"no time in nanoseconds: {line}"
        measurement, *tags = _split(key, ",")
        section = f"influx {measurement}{_labels(_influx_pairs(tags))}"
        facts += [(section, *pair) for pair in _influx_pairs(_split(fields, ","))]
    return facts


def from_prometheus(text):
    """The label `counter` goes with the family's name, so that a port is one section."""
    types = dict(re.findall(r"^# TYPE (\w+) (\w+)$", text, re.MULTILINE))
    facts = []
    for line in text.splitlines():
        if not line or line.startswith("#"):
            continue
        family, inside, value = re.fullmatch(r"(\w+)(?:\{(.*)\})? (.*)", line).groups()
        labels = [(key, json.loads(quoted, strict=False))
                  for key, quoted in re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', inside or "")]
        facts.append(("prometheus" + _labels(pair for pair in labels if pair[0] != "counter"),
                      family + _labels(pair for pair in labels if pair[0] == "counter"),
                      f"{value} {types.get(family, 'untyped')}"))
    return facts


PARSERS = {"json": from_json, "influx": from_influx, "prometheus": from_prometheus}


def from_table(text):
    """Each cell under its column's heading, so that a column may be added."""
    facts = []
    # A long name has a line to itself.
    for line in re.sub(r"\n {16,}", "  ", text).splitlines():
        name, *cells = re.split(r" {2,}", line.strip())
        if name in ("PORT", "COUNTER") and cells:
            section, headings = "table", [cell.replace(" ", "_") for cell in cells]
        elif cells:
            facts.append((section, name, " ".join(map("=".join, zip(headings, cells)))))
        elif name:
            section = f"table {name}"
    return facts


@functools.cache
def _data_sources():
    lines = (LAB_ROOT / "usr/share/collectd/types.db").read_text()
    return {name: ",".join(re.findall(r":([A-Z]+):", sources)).lower()
            for name, sources in re.findall(r"^(\w+)\s+(.*)", lines, re.MULTILINE)}


def from_collectd(daemon):
    """The newest value of every series so far, with its data sources' types and its interval."""
    facts = []
    for plugin in ("rdma", "infiniband"):
        for series in daemon.series(plugin):
            _, interval, value = daemon.samples(series, plugin)[-1]
            instance, name = series.rsplit("/", 1)
            values = ",".join(str(number).removesuffix(".0")
                              for number in (value if isinstance(value, tuple) else [value]))
            facts.append((f"collectd {plugin}/{instance}", name,
                          f"{values} {_data_sources()[name.split('-')[0]]} {round(interval, 3)}s"))
    return facts


def from_notifications(notifications):
    return [(f"notification {one.plugin}/{one.series}", one.severity, "sent")
            for one in {one._replace(time=0, message="") for one in notifications}]


def series_names(text):
    """The names in collectd and in Prometheus that a text mentions, whatever its layout."""
    return set(re.findall(rf"\b(?:(?:{STOCK_TYPES})-|rdma_)\w+", text))
