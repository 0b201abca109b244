# SPDX-License-Identifier: MIT
"""What the guest's fabric answers. The layouts are those of rdma-core's libibmad."""
import collections
import functools

from .diagnostics import DISCARD_DETAILS, RCV_DETAILS
from .mads import ATTRIBUTE_IDS
from .simhca import KNOB_WORDS, PMA_KINDS, XMIT_WAIT_SUPPORTED
from .topology import DEVICE_IDS, WIDTH_BITS, masks_up_to, parse_rate

SIZE = 64
MELLANOX = 0x0002c9
GENERAL_SERVICES_QKEY = 0x80010000
FEC_MODES = {"none": 0, "firecode": 1, "rs": 2, "low_latency_rs": 3, "rs_544": 4}
TICKS = {device_id: 7 if name.startswith("Quantum") else 31
         for name, device_id in DEVICE_IDS.items() if not name.startswith("ConnectX")}

# A node has the registers of some of these features.
NARROW, WIDE_TRAFFIC, WIDE_CASTS, WIDE_ERRORS, DETAILS, LANE_FEC, RS_FEC = (
    1 << bit for bit in range(7))
PMA_FEATURES = {"narrow": NARROW, "no_ietf": NARROW | WIDE_TRAFFIC,
                "extended": NARROW | WIDE_TRAFFIC | WIDE_CASTS,
                "wide_errors": NARROW | WIDE_TRAFFIC | WIDE_CASTS | WIDE_ERRORS}

ERRORS = ["symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors",
          "port_rcv_remote_physical_errors", "port_rcv_switch_relay_errors", "port_xmit_discards",
          "port_xmit_constraint_errors", "port_rcv_constraint_errors",
          "local_link_integrity_errors", "excessive_buffer_overrun_errors", "VL15_dropped"]
TRAFFIC = ["port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"]
CASTS = ["unicast_xmit_packets", "unicast_rcv_packets", "multicast_xmit_packets",
         "multicast_rcv_packets"]

# Places are bits, counted from the data's start. `select_bit` clears it in a Set, unless it is 0.
Register = collections.namedtuple("Register", "attribute bit width counter select_bit feature")


def _row(attribute, feature, counters, bit, width, select_bit=0):
    """Registers that follow each other, as do their bits in a selector from its low end."""
    return [Register(ATTRIBUTE_IDS["pma", attribute], bit + place * width, width, counter,
                     select_bit and select_bit - place, feature)
            for place, counter in enumerate(counters)]


REGISTERS = [
    *_row("PortCounters", NARROW, ERRORS[:1], 32, 16, 31),
    *_row("PortCounters", NARROW, ERRORS[1:3], 48, 8, 30),
    *_row("PortCounters", NARROW, ERRORS[3:7], 64, 16, 28),
    *_row("PortCounters", NARROW, ERRORS[7:9], 128, 8, 24),
    *_row("PortCounters", NARROW, ERRORS[9:11], 152, 4, 22),
    *_row("PortCounters", NARROW, ["qp1_dropped"], 160, 16, 150),
    *_row("PortCounters", NARROW, ERRORS[11:], 176, 16, 20),
    *_row("PortCounters", NARROW, TRAFFIC, 192, 32, 19),
    *_row("PortCounters", NARROW, ["port_xmit_wait"], 320, 32, 151),
    *_row("PortCountersExtended", WIDE_TRAFFIC, TRAFFIC, 64, 64, 31),
    *_row("PortCountersExtended", WIDE_CASTS, CASTS, 320, 64, 27),
    *_row("PortCountersExtended", WIDE_ERRORS, [*ERRORS, "port_xmit_wait", "qp1_dropped"],
          576, 64, 63),
    *_row("PortRcvErrorDetails", DETAILS, RCV_DETAILS.values(), 32, 16, 31),
    *_row("PortXmitDiscardDetails", DETAILS, DISCARD_DETAILS.values(), 32, 16, 31),
    *_row("PortExtendedSpeedsCounters", LANE_FEC | RS_FEC, ["sync_header_errors", "unknown_blocks"],
          128, 16, 127),
    # All that is counted by lane is put on lane 0.
    *_row("PortExtendedSpeedsCounters", LANE_FEC, ["fec_corrected_blocks"], 352, 32),
    *_row("PortExtendedSpeedsCounters", LANE_FEC, ["fec_uncorrectable_blocks"], 736, 32),
    *_row("PortExtendedSpeedsCounters", RS_FEC, ["fec_corrected_symbols"], 352, 32),
    *_row("PortExtendedSpeedsCounters", RS_FEC,
          ["fec_corrected_blocks", "fec_uncorrectable_blocks", "fec_corrected_symbols"], 1120, 32),
]
COUNTERS = list(dict.fromkeys(register.counter for register in REGISTERS))


def _pack(*fields):
    """An attribute from (first bit, width, value)."""
    number = 0
    for bit, width, value in fields:
        assert 0 <= value < 1 << width, f"{value} does not fit into {width} bits"
        number |= value << SIZE * 8 - bit - width
    return number.to_bytes(SIZE, "big")


def features(pma, details, fec):
    layout = RS_FEC if fec in ("rs", "rs_544") else LANE_FEC
    return PMA_FEATURES[pma] | DETAILS * details | layout * bool(fec)


def node_info(node):
    """The agent adds the port by which a request came in."""
    return _pack((0, 8, 1), (8, 8, 1), (16, 8, 2 if node.is_switch else 1), (24, 8, node.ports),
                 (32, 64, node.guid), (96, 64, node.guid), (160, 64, node.guid), (224, 16, 8),
                 (240, 16, node.device_id), (296, 24, MELLANOX))


def switch_info():
    """A linear table of 48K entries, and an enhanced port 0."""
    return _pack((0, 16, 0xc000), (48, 16, 0xbfff), (132, 1, 1))


def sm_info(port_guid):
    """Of a master. The agent adds the activity count."""
    return _pack((0, 64, port_guid), (164, 4, 3))


@functools.cache
def port_info_extended(fec):
    return _pack((0, 32, 1), (32, 16, FEC_MODES[fec]))


@functools.cache
def port_samples_control(tick):
    return _pack((16, 8, tick), (29, 3, 4))


@functools.cache
def class_port_info(is_switch, pma, xmit_wait, fec, redirect_lid, redirect_qp):
    mask, mask2 = PMA_KINDS[pma]
    mask |= is_switch << 8 | XMIT_WAIT_SUPPORTED * xmit_wait | bool(fec) << 14 | 1 << 15
    redirect = [(64, 128, 0 if redirect_lid else 0xfe80 << 112 | 1), (224, 16, redirect_lid),
                (240, 16, 0xffff), (264, 24, redirect_qp), (288, 32, GENERAL_SERVICES_QKEY)]
    return _pack((0, 8, 1), (8, 8, 1), (16, 16, mask), (32, 27, mask2), (59, 5, 18),
                 *(redirect if redirect_qp else []))


@functools.cache
def link_part(state, phys_state, active, enabled, supported):
    """The fields of PortInfo that every port has, as a number."""
    def highest(mask):
        return 1 << mask.bit_length() >> 1

    # The older fields go on showing the best that they can.
    _, *speeds = masks_up_to(active)
    masks = ((WIDTH_BITS[parse_rate(active)[0]], *map(highest, speeds)), masks_up_to(enabled),
             masks_up_to(supported))
    # Width, speed, extended speed and XDR speed: active, enabled and supported.
    places = (((248, 8), (280, 4), (496, 4), (449, 2)), ((232, 8), (284, 4), (507, 5), (453, 3)),
              ((240, 8), (256, 4), (500, 4), (451, 2)))
    return int.from_bytes(_pack(
        *((*place, mask) for row in zip(places, masks) for place, mask in zip(*row)),
        (260, 4, KNOB_WORDS["state"][state]), (264, 4, KNOB_WORDS["phys_state"][phys_state]),
        (268, 4, 2), (288, 4, 5), (296, 4, 4), (332, 4, 5), (344, 4, 4)), "big")


@functools.cache
def capability_masks(supported, has_fec, is_sm):
    widths, _, extended, xdr = masks_up_to(supported)
    mask2 = (has_fec << 1 | bool(widths & WIDTH_BITS[2]) << 4 | bool(extended & 4) << 5
             | bool(extended & 8) << 10 | xdr * 3 << 11)
    return is_sm << 1 | 1 << 3 | 1 << 11 | bool(extended) << 14 | bool(mask2) << 15, mask2


def end_port_part(lid, sm_lid, masks, m_key, m_key_level):
    """The fields that only an adapter's ports and a switch's port 0 have, as a number."""
    return int.from_bytes(_pack(
        (0, 64, m_key), (64, 16, 0xfe80), (128, 16, lid), (144, 16, sm_lid), (160, 32, masks[0]),
        (272, 2, m_key_level), (400, 8, 1), (411, 5, 18), (480, 16, masks[1])), "big")
