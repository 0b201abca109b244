/* SPDX-License-Identifier: MIT */
/* A request's life: loss, its target's queue, the delay of its reply, and the log of all that. */
#include "simfabric.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#define PACKETS_AT_ONCE 64
/* The guest posts far fewer receives than a real host, so a reply waits for one. */
#define RECEIVE_RETRY_NS 500000
#define NO_TARGET UINT32_MAX

/* RECORD in simfabric.py. A reply that is still to come has an `ended_ns` of 0. */
struct record {
	uint64_t sent_ns, ended_ns;
	uint32_t target;
	uint16_t lid;
	uint8_t sl, outcome;
	uint8_t request[MAD_RETURN_PATH];
};

struct reply {
	TAILQ_ENTRY(reply) others;
	uint64_t due_ns;
	struct node *adapter, *target;
	/* In the log, plus 1, or else 0. */
	size_t record;
	struct wire_packet packet;
};

/* The earliest first. */
static TAILQ_HEAD(reply_list, reply) replies = TAILQ_HEAD_INITIALIZER(replies);

static struct {
	bool is_on;
	struct record *records;
	size_t count, capacity;
} journal;

void traffic_start_log(void)
{
	journal.is_on = true;
}

void traffic_write_log(const char *path)
{
	FILE *file = fopen(path, "w");
	struct reply *reply;

	if (!file ||
	    fwrite(journal.records, sizeof(struct record), journal.count, file) != journal.count ||
	    fclose(file))
		err(1, "%s", path);
	journal.is_on = false;
	journal.count = 0;
	TAILQ_FOREACH(reply, &replies, others)
		reply->record = 0;
}

static size_t log_request(const struct wire_packet *request, const struct node *target,
			  enum outcome outcome)
{
	struct record *record;

	if (!journal.is_on)
		return 0;
	if (journal.count == journal.capacity) {
		journal.capacity = journal.capacity * 2 + PACKETS_AT_ONCE;
		journal.records = reallocarray(journal.records, journal.capacity, sizeof(*record));
		if (!journal.records)
			err(1, "log");
	}
	record = &journal.records[journal.count++];
	*record = (struct record){
		.sent_ns = request->sent_ns,
		.ended_ns = outcome >= REFUSED ? request->sent_ns : 0,
		.target = target ? (uint32_t)(target - fabric.nodes) : NO_TARGET,
		.lid = (uint16_t)request->far_lid,
		.sl = request->sl,
		.outcome = (uint8_t)outcome,
	};
	memcpy(record->request, request->mad, sizeof(record->request));
	return journal.count;
}

static void schedule(struct reply *reply)
{
	struct reply *before = TAILQ_LAST(&replies, reply_list);

	while (before && before->due_ns > reply->due_ns)
		before = TAILQ_PREV(before, reply_list, others);
	if (before)
		TAILQ_INSERT_AFTER(&replies, before, reply, others);
	else
		TAILQ_INSERT_HEAD(&replies, reply, others);
}

/* Losses are evenly spaced and not random, so that a test has the same ones each time. */
static bool is_lost(struct node *node, const uint8_t *mad)
{
	const struct knobs *knobs = &node->knobs;

	if ((knobs->loss_class && knobs->loss_class != class_of(mad)) ||
	    (knobs->loss_attribute && knobs->loss_attribute != get_bytes(mad + MAD_ATTRIBUTE, 2)))
		return false;
	node->loss_credit += knobs->loss_percent;
	if (node->loss_credit < 100)
		return false;
	node->loss_credit -= 100;
	return true;
}

static enum outcome arrive(struct port *entry, struct wire_packet *packet)
{
	if (!entry)
		return UNROUTABLE;
	if (is_lost(entry->node, packet->mad))
		return LOST;
	if (entry->node->queued >= entry->node->knobs.queue)
		return QUEUE_FULL;
	return agents_answer(entry, packet);
}

static void take_request(struct node *adapter, const struct wire_packet *request)
{
	struct wire_packet packet = *request;
	struct port *entry = packet.port <= adapter->port_count
				     ? route(&adapter->ports[packet.port], &packet)
				     : NULL;
	enum outcome outcome = arrive(entry, &packet);
	struct node *target = entry ? entry->node : NULL;
	size_t record = log_request(request, target, outcome);
	struct reply *reply;

	packet.is_refused = outcome >= REFUSED;
	if (packet.is_refused && !packet.ticket)
		return;
	reply = malloc(sizeof(*reply));
	if (!reply)
		err(1, "reply");
	*reply = (struct reply){ .due_ns = packet.sent_ns,
				 .adapter = adapter,
				 .target = target ? target : adapter,
				 .record = record,
				 .packet = packet };
	if (reply->target != adapter)
		reply->due_ns += reply->target->knobs.delay_ns;
	reply->target->queued++;
	schedule(reply);
}

void traffic_take(struct node *adapter)
{
	struct wire_packet packets[PACKETS_AT_ONCE];
	ssize_t length = read(adapter->wire, packets, sizeof(packets));

	/* The device was removed. */
	if (length < 0 && errno != EAGAIN) {
		close(adapter->wire);
		adapter->wire = -1;
	}
	for (ssize_t i = 0; i < length / (ssize_t)sizeof(packets[0]); i++)
		take_request(adapter, &packets[i]);
}

int64_t traffic_deliver(void)
{
	struct reply *reply;

	while ((reply = TAILQ_FIRST(&replies))) {
		uint64_t now = now_ns();

		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): TAILQ_REMOVE moves the head. */
		if (reply->due_ns > now)
			return (int64_t)(reply->due_ns - now);
		TAILQ_REMOVE(&replies, reply, others);
		if (write(reply->adapter->wire, &reply->packet, sizeof(reply->packet)) < 0 &&
		    errno == EAGAIN) {
			reply->due_ns = now_ns() + RECEIVE_RETRY_NS;
			schedule(reply);
			return RECEIVE_RETRY_NS;
		}
		if (reply->record)
			journal.records[reply->record - 1].ended_ns = now;
		reply->target->queued--;
		free(reply);
	}
	return -1;
}
