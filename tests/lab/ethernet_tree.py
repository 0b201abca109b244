# SPDX-License-Identifier: MIT
"""Saved trees with what the group ethernet reads, in the files that a snapshot has for it."""
from .tree import LinkedTree

ROCE_PORT = {"link_layer": "Ethernet", "rate": "200 Gb/sec (2X NDR)", "lid": None}
LINK_LOCAL = "fe80:0000:0000:0000:0e42:a1ff:fe00:0001"
ROUTABLE = "0000:0000:0000:0000:0000:ffff:c000:0201"


def lines(values):
    return "".join(f"     {name}: {value}\n" for name, value in values.items())


class EthernetTree(LinkedTree):
    def add_roce(self, device, *interfaces, driver="mlx5_core", mtu=9000):
        """An active RoCE v2 port on one interface, or on a bond of several."""
        self.add_device(device, f"{interfaces[0]}_function", driver, **ROCE_PORT)
        self.write(device, None, node_type="1: CA")
        self.set_gids(device, LINK_LOCAL, ROUTABLE)
        for name in interfaces:
            self.add_interface(name, f"{name}_function", driver, speed=200000, mtu=mtu,
                               ifindex=len(list(self.root.glob("class/net/*"))) + 2,
                               carrier_down_count=0)
        if len(interfaces) > 1:
            self.add_bond(interfaces, 200000 * len(interfaces))
            self.set_interface("bond0", mtu=mtu)

    def set_gids(self, device, *addresses, kinds=("IB/RoCE v1", "RoCE v2")):
        entries = [(address, kind) for address in addresses for kind in kinds]
        entries += [(None, None)] * 4
        self.write(device, gids={str(n): gid for n, (gid, _) in enumerate(entries)},
                   gid_attrs={"types": {str(n): kind for n, (_, kind) in enumerate(entries)}})

    def set_statistics(self, interface, values):
        self.set_interface(interface, ethtool_statistics="NIC statistics:\n" + lines(values))

    def set_link_values(self, interface, **values):
        """What netlink gave, as pfc_mask and fec_uncorrectable."""
        self.set_interface(interface, ethtool_values=lines(values))

    def set_health(self, interface, **reporters):
        """Each reporter is (is in error, errors)."""
        self.set_interface(interface, device={"devlink_health": "".join(
            lines({f"{name}.in_error": int(state), f"{name}.errors": errors})
            for name, (state, errors) in reporters.items())})
