/* SPDX-License-Identifier: MIT */
#include "caution.h"

#include <errno.h>

/*
 * A subnet manager gives keys to all ports in one sweep, and each cycle asks our own port first.
 * So the second try, a cycle later, is not made in a fabric that has been given keys.
 */
#define STRIKES 2
#define STRIKES_IF_LOSSY 4
#define LOSSY_CYCLES 10

bool node_is_lossy(const struct fabric_node *node)
{
	return node->lossy_cycle && node->topology->cycle - node->lossy_cycle < LOSSY_CYCLES;
}

bool node_is_held(const struct fabric_node *node)
{
	return node->topology->now_ns < node->smps.held_until_ns;
}

static bool has_just_answered(const struct fabric_node *node)
{
	return node->smps.answered_cycle == node->topology->cycle && node->smps.strikes < STRIKES;
}

bool node_may_be_asked(const struct fabric_node *node)
{
	return !node_is_held(node) &&
	       (node->smps.asked_cycle != node->topology->cycle || has_just_answered(node));
}

void node_ask(struct fabric_node *node, struct mad_request *request)
{
	request->timeout_ms = SMP_TIMEOUT_MS;
	if (has_just_answered(node) || (node_is_lossy(node) && node->smps.strikes < STRIKES))
		request->retries = SMP_RETRIES;
	node->smps.asked_cycle = node->topology->cycle;
}

bool node_note_reply(struct fabric_node *node, const struct mad_reply *reply)
{
	const struct topology *topology = node->topology;
	struct smp_record *record = &node->smps;

	node->lost_mads += reply->lost;
	if (reply->status == 0 || reply->status == -EREMOTEIO) {
		if (reply->lost || record->strikes)
			node->lossy_cycle = topology->cycle;
		node->heard_ns = topology->now_ns;
		*record = (struct smp_record){ .asked_cycle = topology->cycle,
					       .answered_cycle = topology->cycle };
		return false;
	}
	if (record->strikes < STRIKES_IF_LOSSY)
		record->strikes++;
	if (record->strikes < (node_is_lossy(node) ? STRIKES_IF_LOSSY : STRIKES))
		return false;
	record->held_until_ns = topology->now_ns + HOLD_NS;
	return true;
}
