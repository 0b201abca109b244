/* SPDX-License-Identifier: MIT */
#include "disposal.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_CLOSERS 16

struct disposal {
	/* The owner's, and one for each busy closer. */
	atomic_uint references;
	struct closer {
		struct disposal *disposal;
		atomic_bool is_busy;
		uid_t user;
		int file;
	} closers[MAX_CLOSERS];
};

struct disposal *disposal_new(void)
{
	struct disposal *disposal = allocate(sizeof(*disposal));

	if (disposal)
		disposal->references = 1;
	return disposal;
}

void disposal_free(struct disposal *disposal)
{
	if (disposal && --disposal->references == 0)
		free(disposal);
}

static struct closer *closer_for(struct disposal *disposal, uid_t user)
{
	struct closer *idle = NULL;

	for (struct closer *each = disposal->closers; each < disposal->closers + MAX_CLOSERS;
	     each++) {
		if (!each->is_busy)
			idle = each;
		else if (each->user == user)
			return NULL;
	}
	return idle;
}

bool disposal_has_room(struct disposal *disposal, uid_t user)
{
	return closer_for(disposal, user);
}

static void *close_file(void *arg)
{
	struct closer *closer = arg;
	struct disposal *disposal = closer->disposal;

	close(closer->file);
	closer->is_busy = false;
	disposal_free(disposal);
	return NULL;
}

void dispose_of_file(struct disposal *disposal, uid_t user, int file)
{
	struct closer *closer = closer_for(disposal, user);

	closer->disposal = disposal;
	closer->user = user;
	closer->file = file;
	closer->is_busy = true;
	disposal->references++;
	if (thread_start(close_file, closer))
		close_file(closer);
}

struct handover {
	pthread_barrier_t step;
	atomic_uint references;
};

static void handover_leave(struct handover *handover)
{
	if (--handover->references)
		return;
	pthread_barrier_destroy(&handover->step);
	free(handover);
}

/* The kernel does not linger for a thread that is exiting, so this one holds the last reference. */
static void *exit_with_copies(void *arg)
{
	struct handover *handover = arg;

	unshare(CLONE_FILES);
	pthread_barrier_wait(&handover->step);
	pthread_barrier_wait(&handover->step);
	handover_leave(handover);
	return NULL;
}

void dispose_of_socket(int socket)
{
	struct handover *handover = allocate(sizeof(*handover));

	if (!handover) {
		close(socket);
		return;
	}
	pthread_barrier_init(&handover->step, NULL, 2);
	handover->references = 2;
	if (thread_start(exit_with_copies, handover)) {
		handover->references = 1;
		close(socket);
	} else {
		pthread_barrier_wait(&handover->step);
		close(socket);
		pthread_barrier_wait(&handover->step);
	}
	handover_leave(handover);
}
