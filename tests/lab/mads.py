# SPDX-License-Identifier: MIT
"""The requests that a simulated fabric received."""
import collections

CLASSES = {0x01: "smp", 0x81: "smp", 0x03: "sa", 0x04: "pma"}
METHODS = {0x01: "get", 0x02: "set", 0x12: "get_table"}
ATTRIBUTES = {
    "smp": {0x10: "NodeDescription", 0x11: "NodeInfo", 0x12: "SwitchInfo", 0x15: "PortInfo",
            0x16: "P_KeyTable", 0x20: "SMInfo", 0x33: "PortInfoExtended",
            0xff90: "MlnxExtendedPortInfo"},
    "pma": {0x01: "ClassPortInfo", 0x10: "PortSamplesControl", 0x12: "PortCounters",
            0x15: "PortRcvErrorDetails", 0x16: "PortXmitDiscardDetails",
            0x1d: "PortCountersExtended", 0x1f: "PortExtendedSpeedsCounters"},
    "sa": {0x01: "ClassPortInfo", 0x11: "NodeRecord", 0x12: "PortInfoRecord", 0x20: "LinkRecord",
           0x35: "PathRecord"},
}
CLASS_IDS = {"smp": 0x01, "sa": 0x03, "pma": 0x04}
ATTRIBUTE_IDS = {(mad_class, name): number for mad_class, names in ATTRIBUTES.items()
                 for number, name in names.items()}
DIRECTED_ROUTE = 0x81

# A class, method or attribute that has no name above stays a number. `port` is a PMA request's
# PortSelect, or else the modifier. A directed SMP has a `path` of ports, and any other a `lid`.
# Only the guest's fabric knows what follows `target`.
Mad = collections.namedtuple(
    "Mad", "mad_class method attribute port lid path target sl time ended outcome",
    defaults=[None] * 5)


def parse_mad(mad, lid, **known):
    """The request in the first 192 bytes of a MAD that was sent to `lid`."""
    mad_class = CLASSES.get(mad[1], mad[1])
    attribute = int.from_bytes(mad[16:18], "big")
    directed = mad[1] == DIRECTED_ROUTE
    return Mad(mad_class, METHODS.get(mad[3], mad[3]),
               ATTRIBUTES.get(mad_class, {}).get(attribute, attribute),
               mad[65] if mad_class == "pma" else int.from_bytes(mad[20:24], "big"),
               None if directed else lid, tuple(mad[129:129 + mad[7]]) if directed else None,
               **known)


class MadLog(list):
    """Mads in the order of their arrival."""

    def where(self, **fields):
        return MadLog(mad for mad in self
                      if all(getattr(mad, field) == value for field, value in fields.items()))

    def by(self, *fields):
        """Count them by one field's value, or by a tuple of several."""
        keys = ([getattr(mad, field) for field in fields] for mad in self)
        return collections.Counter(tuple(key) if len(key) > 1 else key[0] for key in keys)

    def most_in_flight(self, each=None):
        """The most that were under way at once; with a field's name, the most for any one value.

        A request that got no reply counts only at the instant when it was sent.
        """
        steps = sorted((when, is_end, str(each and getattr(mad, each))) for mad in self
                       for is_end, when in enumerate((mad.time, mad.ended)))
        in_flight, most = collections.Counter(), 0
        for _, is_end, key in steps:
            in_flight[key] += -1 if is_end else 1
            most = max(most, in_flight[key])
        return most
