# SPDX-License-Identifier: MIT
"""Nodes and cables: the description from which either simulated fabric is built."""
import collections
import functools

FIRST_GUID = 0x0200000100000000
DESCRIPTION_SIZE = 64
# PCI device ids, which NodeInfo repeats.
DEVICE_IDS = {"SwitchX": 0xc738, "Switch-IB": 0xcb20, "Switch-IB 2": 0xcf08, "Quantum": 0xd2f0,
              "Quantum-2": 0xd2f2, "Quantum-3": 0xd2f4, "ConnectX-6": 0x101b}
# In rising order. A width's bit is not: 2x came last.
WIDTH_BITS = {1: 1, 2: 16, 4: 2, 8: 4, 12: 8}
LANE_GIGABITS = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100,
                 "XDR": 200}

# The description is bytes, as on the wire.
Node = collections.namedtuple("Node", "name is_switch ports guid description device_id")
End = collections.namedtuple("End", "name port")


@functools.cache
def parse_rate(rate):
    """The lanes and the speed of a rate such as "4xHDR"."""
    lanes, _, speed = rate.partition("x")
    if not lanes.isdigit() or int(lanes) not in WIDTH_BITS or speed not in LANE_GIGABITS:
        raise ValueError(f'{rate!r} is no rate like "4xHDR"')
    return int(lanes), speed


def masks_up_to(rate):
    """PortInfo's masks of all widths, speeds, extended speeds and XDR speeds up to a rate's."""
    lanes, speed = parse_rate(rate)
    speeds = (2 << list(LANE_GIGABITS).index(speed)) - 1
    return (sum(bit for width, bit in WIDTH_BITS.items() if width <= lanes),
            speeds & 7, speeds >> 3 & 15, speeds >> 7)


def description_bytes(description):
    text = description if isinstance(description, bytes) else description.encode()
    if len(text) > DESCRIPTION_SIZE:
        raise ValueError(f"{description!r} has more than {DESCRIPTION_SIZE} bytes")
    return text


class Topology:
    """Names are the tests' own and never reach the wire.

    `rate` is the best that every port has enabled, so a cable with a lower one is degraded.
    """

    def __init__(self, rate="4xHDR"):
        self.rate = rate
        self.nodes = {}
        # Both hold each cable twice, once for each end.
        self.far_ends = {}
        self.rates = {}

    def __copy__(self):
        other = Topology(self.rate)
        other.nodes, other.far_ends = dict(self.nodes), dict(self.far_ends)
        other.rates = dict(self.rates)
        return other

    def switch(self, name, ports=8, *, description=None, device_id=DEVICE_IDS["Quantum"]):
        return self._add(name, True, ports, name if description is None else description, device_id)

    def adapter(self, name, ports=1, *, description=None, device_id=DEVICE_IDS["ConnectX-6"]):
        return self._add(name, False, ports,
                         f"{name} mlx5_0" if description is None else description, device_id)

    def describe(self, name, description):
        self.nodes[name] = self.nodes[name]._replace(description=description_bytes(description))

    def cable(self, name, port, far_name, far_port, rate=None):
        ends = End(name, port), End(far_name, far_port)
        for end in ends:
            if end in self.far_ends or not 1 <= end.port <= self.nodes[end.name].ports:
                raise ValueError(f"{end.name} has no free port {end.port}")
        self.far_ends.update((ends, ends[::-1]))
        self.set_rate(name, port, rate or self.rate)

    def uncable(self, name, port):
        """Return the end that was at the far side."""
        far = self.far_ends.pop((name, port))
        del self.far_ends[far], self.rates[far], self.rates[name, port]
        return far

    def set_rate(self, name, port, rate):
        parse_rate(rate)
        self.rates[End(name, port)] = self.rates[self.far_ends[name, port]] = rate

    def switches(self):
        return [name for name, node in self.nodes.items() if node.is_switch]

    def adapters(self):
        return [name for name, node in self.nodes.items() if not node.is_switch]

    def switch_ports(self):
        """The cabled ones."""
        return [end for end in self.far_ends if self.nodes[end.name].is_switch]

    def name_of(self, guid):
        return next(name for name, node in self.nodes.items() if node.guid == guid)

    def _add(self, name, is_switch, ports, description, device_id):
        if name in self.nodes:
            raise ValueError(f"there is already a node {name}")
        # An adapter's ports take the GUIDs that follow its own.
        self.nodes[name] = Node(name, is_switch, ports, FIRST_GUID + (len(self.nodes) + 1) * 256,
                                description_bytes(description), device_id)
        return self.nodes[name]


def fat_tree(radix, leaves, rate="4xHDR", spare_ports=0):
    """host0.. on the lower half of the ports of leaf0.., whose upper half leads to spine0..

    With more leaves than `radix` they form pods, which core0.. join. Every switch has
    `spare_ports` further ports without a cable.
    """
    half, tree, used = radix // 2, Topology(rate), collections.Counter()
    if radix % 2 or leaves > radix and (leaves % half or leaves > radix * half):
        raise ValueError(f"no fat tree of radix {radix} has {leaves} leaves")

    def join(*names):
        for name in names:
            used[name] += 1
            if name in tree.nodes:
                continue
            if name.startswith("host"):
                tree.adapter(name)
            else:
                tree.switch(name, radix + spare_ports)
        tree.cable(names[0], used[names[0]], names[1], used[names[1]])

    lower_ports = [divmod(index, half) for index in range(leaves * half)]
    for host, (leaf, _) in enumerate(lower_ports):
        join(f"host{host}", f"leaf{leaf}")
    if leaves <= radix:
        for index, (leaf, _) in enumerate(lower_ports):
            join(f"leaf{leaf}", f"spine{index % ((leaves + 1) // 2)}")
        return tree
    for leaf, uplink in lower_ports:
        join(f"leaf{leaf}", f"spine{leaf // half * half + uplink}")
    # The spines that have the same place in their pods share one group of cores.
    group_size = (leaves // half + 1) // 2
    for spine, uplink in lower_ports:
        pod, place = divmod(spine, half)
        join(f"spine{spine}", f"core{place * group_size + (pod * half + uplink) % group_size}")
    return tree
