/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a device's debugfs file `wire` carries, in both directions. */
#ifndef SIMHCA_WIRE_PACKET_H
#define SIMHCA_WIRE_PACKET_H

#include <linux/types.h>

struct wire_packet {
	/* When the request was posted, by the monotonic clock. */
	__u64 sent_ns;
	/* Not 0 for an SMP to the port itself, whose sender waits until this comes back. */
	__u32 ticket;
	__u32 port;
	/* The port's own QP, and the far one with its LID. */
	__u32 qp, far_qp, far_lid;
	__u16 pkey_index;
	__u8 sl;
	/* With a ticket: there is no reply, and the send fails. */
	__u8 is_refused;
	__u8 mad[256];
};

#endif
