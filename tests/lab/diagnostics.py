# SPDX-License-Identifier: MIT
"""Readings of a simulated fabric that owe nothing to the plugin, by infiniband-diags."""
import collections
import re
import subprocess

from .tools import PERFQUERY_NAMES
from .topology import End

RCV_DETAILS = {
    "PortLocalPhysicalErrors": "local_physical_errors",
    "PortMalformedPktErrors": "malformed_packet_errors",
    "PortBufferOverrunErrors": "buffer_overrun_errors",
    "PortDLIDMappingErrors": "dlid_mapping_errors",
    "PortVLMappingErrors": "vl_mapping_errors",
    "PortLoopingErrors": "looping_errors",
}
DISCARD_DETAILS = {
    "PortInactiveDiscards": "inactive_discards",
    "PortNeighborMTUDiscards": "neighbor_mtu_discards",
    "PortSwLifetimeLimitDiscards": "sw_lifetime_limit_discards",
    "PortSwHOQLifetimeLimitDiscards": "sw_hoq_lifetime_limit_discards",
}
COUNTER_NAMES = {
    **PERFQUERY_NAMES, **RCV_DETAILS, **DISCARD_DETAILS,
    "QP1Dropped": "qp1_dropped",
    "SyncHeaderErrorCounter": "sync_header_errors",
    "UnknownBlockCounter": "unknown_blocks",
    "PortFECCorrectableBlockCtr": "fec_corrected_blocks",
    "PortFECUncorrectableBlockCtr": "fec_uncorrectable_blocks",
    "PortFECCorrectedSymbolCtr": "fec_corrected_symbols",
}

# far_ends and rates are as in a Topology. The tool prints a space for an unprintable byte.
Discovery = collections.namedtuple("Discovery", "far_ends rates lids descriptions")


def _fields(text):
    """Lines such as "Lid:.....5". A field that has several values gives them as one text."""
    def value(word):
        return int(word, 0) if re.fullmatch(r"0x[0-9a-f]+|0|[1-9]\d*", word) else word

    return {name: value(word.strip()) for name, word in re.findall(r"^(\w+):\.*(.*)", text, re.M)}


class Diagnostics:
    """Subclasses give `topology`, `timeout` and lid(name)."""

    # Those that choose the local port.
    tool_flags = ()

    def run(self, *command, status=(0,), **popen):
        """Return the output of a command, which must end with one of these statuses."""
        done = subprocess.run([str(word) for word in command], capture_output=True,
                              timeout=self.timeout, **popen)
        output = done.stdout.decode(errors="backslashreplace")
        assert done.returncode in status, f"{command}: {done.returncode}\n{output}{done.stderr}"
        return output

    def tool(self, name, *words, status=(0,)):
        return self.run(name, *self.tool_flags, *words, status=status)

    def ibnetdiscover(self):
        found = Discovery({}, {}, {}, {})
        names = {f"{node.guid:016x}": name for name, node in self.topology.nodes.items()}
        for line in self.tool("ibnetdiscover").split("\n"):
            if node := re.fullmatch(r'(?:Switch|Ca)\t\d+ "[SH]-(\w+)"\s+# "(.*)"'
                                    r'(?: \w+ port 0 lid (\d+) lmc \d+)?', line):
                name = names[node[1]]
                found.descriptions[name] = node[2]
                if node[3]:
                    found.lids[name] = int(node[3])
            elif port := re.match(r'\[(\d+)\][^"]*"[SH]-(\w+)"\[(\d+)\][^#]*# (?:lid (\d+))?'
                                  r'.*" lid \d+ (\S+)', line):
                end = End(name, int(port[1]))
                found.far_ends[end] = End(names[port[2]], int(port[3]))
                found.rates[end] = port[5]
                if port[4]:
                    found.lids.setdefault(name, int(port[4]))
        return found

    def perfquery(self, name, port, *flags):
        """Counters by the lab's names, and other fields by the tool's. "-x" gives the wide ones."""
        fields = _fields(self.tool("perfquery", *flags, self.lid(name), port))
        return {COUNTER_NAMES.get(field, field): value for field, value in fields.items()}

    def smpquery(self, attribute, target, *words):
        """The fields of "portinfo" or the like, from a node's LID or along a tuple of ports."""
        address = (["-D", ",".join(map(str, (0, *target)))] if isinstance(target, tuple)
                   else [self.lid(target)])
        return _fields(self.tool("smpquery", *address[:-1], attribute, address[-1], *words))

    def sminfo(self):
        """The subnet manager's port GUID and activity count."""
        found = re.search(r"sm guid (\w+), activity count (\d+)", self.tool("sminfo"))
        return int(found[1], 0), int(found[2])

    def ibqueryerrors(self, *flags):
        """Map each End that the tool reports to its counters that are not zero."""
        # Its status is 1 if it finds an error. It names an adapter by the GUID of a port.
        text = self.tool("ibqueryerrors", "--skip-sl", *flags, status=(0, 1))
        assert "## Summary:" in text, text
        lines = re.findall(r"^ +GUID (\w+) port (\d+):(.*)", text, re.M)
        return {End(self.topology.name_of(int(guid, 0) & ~0xff), int(port)):
                {COUNTER_NAMES.get(field, field): int(value)
                 for field, value in re.findall(r"\[(\w+) == (\d+)", counters)}
                for guid, port, counters in lines}
