/* SPDX-License-Identifier: MIT */
/* The processes that report, and who has to give way when there are too many. */
#pragma once

#include <sys/queue.h>

#include "job_identity.h"
#include "page.h"

/* How many clients one user or one job has. */
struct account {
	size_t clients;
};

struct client {
	LIST_ENTRY(client) link;
	/* -1 once it has ended. */
	int connection;
	/* NULL until it has made its offer. */
	const struct watch_page *page;
	struct page_reader reader;

	/* All from the kernel. The pid is 0 for a process outside our namespace. */
	pid_t pid;
	uid_t user;
	/* Whose shares it takes: in a login user's cgroups, that user's, whatever its own uid. */
	uid_t payer;
	char command[16];
	/* Its kind is NULL if the process is in no job, or in none that is known. */
	struct client_job {
		const char *kind;
		char *id;
		struct job_origin origin;
		uint64_t start_ticks;
		/* May be NULL. */
		char *directory;
	} job;

	/* A job has its own, since one user may have many uids in a container. NULL without one. */
	struct account *of_user, *of_job;
};

/* Zeroed but for the limit, it is empty. */
struct clients {
	/* The newest first. */
	LIST_HEAD(, client) list;
	size_t count;
	size_t limit;
};

/* One user or job may have three quarters. */
bool clients_allow_user(const struct clients *clients, uid_t user);
/* Takes over @client, which may make one too many. False without memory. */
bool clients_add(struct clients *clients, struct client *client);
/* Who must go now that @newcomer is there, which may be that one; or NULL. */
struct client *clients_find_excess(const struct clients *clients, struct client *newcomer);
/* Closes and frees it. */
void clients_remove(struct clients *clients, struct client *client);
