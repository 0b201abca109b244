# SPDX-License-Identifier: MIT
"""What the manual says that a PMA counter is published as, written apart from the plugin."""
from .simhca import PMA_FIELDS

TRAFFIC_SERIES = {
    "port_rcv_data": "total_bytes-rx", "port_xmit_data": "total_bytes-tx",
    "port_rcv_packets": "packets-rx", "port_xmit_packets": "packets-tx",
}
CAST_FIELDS = [name for name, width in PMA_FIELDS.items() if not width]

# Every field has its own value, so that a swap shows. The first set fits the narrow fields.
NARROW_COUNTS = {name: 2**(width or 30) - 2 - i if width != 4 else i
                 for i, (name, width) in enumerate(PMA_FIELDS.items())}
WIDE_COUNTS = {name: 2**40 + 1009 * i for i, name in enumerate(PMA_FIELDS)}


def series_of(field):
    if field in TRAFFIC_SERIES:
        return TRAFFIC_SERIES[field]
    kind = "packets" if field in CAST_FIELDS else "errors"
    return "derive-port_xmit_wait" if field == "port_xmit_wait" else f"{kind}-{field}"


def published(counts):
    """Counts by sysfs name, as series and their values."""
    return {series_of(field): value * (4 if field.endswith("_data") else 1)
            for field, value in counts.items()}


def of_instance(cycle, instance):
    """The part of Collectd.last_cycle() that is about one instance, without that prefix."""
    return {series.split("/")[1]: value for series, value in cycle.items()
            if series.startswith(f"{instance}/")}


def counters_of(cycle, instance):
    return {series: value for series, value in of_instance(cycle, instance).items()
            if not series.startswith(("gauge-", "count-"))}
