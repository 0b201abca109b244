/* SPDX-License-Identifier: MIT */
/* Serves the adapters' wires, and commands until standard input ends. */
#include "simfabric.h"

#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define MAX_WIRES 16

struct fabric fabric;

/* Standard input comes first. */
static struct pollfd polled[1 + MAX_WIRES] = { { .events = POLLIN } };
static struct node *adapters[1 + MAX_WIRES];
static nfds_t polled_count = 1;

/* No MAD sees a part of a batch. The next is only written once this one has been answered. */
static void run_batch(void)
{
	char line[1024];
	bool is_last = false;

	while (!is_last) {
		if (!fgets(line, sizeof(line), stdin))
			exit(0);
		line[strcspn(line, "\n")] = '\0';
		is_last = strcmp(line, "end") == 0;
		command_run(line);
	}
	polled_count = 1;
	for (size_t i = 0; i < fabric.node_count; i++) {
		if (fabric.nodes[i].wire < 0)
			continue;
		if (polled_count > MAX_WIRES)
			errx(1, "more than %d adapters", MAX_WIRES);
		adapters[polled_count++] = &fabric.nodes[i];
	}
}

int main(void)
{
	prctl(PR_SET_TIMERSLACK, 1UL);
	for (;;) {
		int64_t wait_ns = traffic_deliver();
		struct timespec wait = { wait_ns / NS_PER_SECOND, wait_ns % NS_PER_SECOND };

		for (nfds_t i = 1; i < polled_count; i++)
			polled[i] = (struct pollfd){ .fd = adapters[i]->wire, .events = POLLIN };
		if (ppoll(polled, polled_count, wait_ns < 0 ? NULL : &wait, NULL) < 0)
			err(1, "ppoll");
		for (nfds_t i = 1; i < polled_count; i++)
			if (polled[i].revents)
				traffic_take(adapters[i]);
		if (polled[0].revents)
			run_batch();
	}
}
