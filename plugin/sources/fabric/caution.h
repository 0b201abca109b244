/* SPDX-License-Identifier: MIT */
/*
 * When an SMP may be sent to a switch that has answered before. An M_Key refuses by silence, just
 * as a loss does, and each refusal raises a trap. So there are retries only where the switch has
 * just answered or is known to lose MADs, and a switch that stays silent is left alone for hours.
 */
#pragma once

#include "topology.h"

#define HOLD_HOURS 6
#define HOLD_NS (HOLD_HOURS * NS_PER_HOUR)
/* Long, since a timeout costs so much. */
#define SMP_TIMEOUT_MS 1000
#define SMP_RETRIES 3

bool node_is_held(const struct fabric_node *node);
bool node_may_be_asked(const struct fabric_node *node);
/* Completes a request that may be sent to it. */
void node_ask(struct fabric_node *node, struct mad_request *request);
/* Takes the outcome. Returns whether it has just been put on hold. */
bool node_note_reply(struct fabric_node *node, const struct mad_reply *reply);

/* It has lost some MADs but not all, in one of the last cycles. */
bool node_is_lossy(const struct fabric_node *node);
