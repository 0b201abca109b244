/* SPDX-License-Identifier: MIT */
/*
 * Asks other nodes, with many requests in flight on one umad descriptor. It can send only Gets.
 * One thread uses an engine, and every callback runs in it. Functions return 0 or a negative errno.
 */
#pragma once

#include "bounds.h"
#include "mad.h"

#define MAD_MAX_WINDOW 64
#define MAD_CLASS_BIT(class) (1U << (class))
#define MAD_BOTH_CLASSES (MAD_CLASS_BIT(MAD_SMP) | MAD_CLASS_BIT(MAD_PMA))

/* The local port from which MADs go out. */
struct mad_origin {
	char device[DEVICE_NAME_SIZE];
	unsigned int port;
	/* Of the default partition's key, the full member's if the port has that. */
	uint16_t pkey_index;
};

/*
 * Lets libibumad choose what is left open by a NULL @device or a @port of 0. It reads every P_Key
 * of every candidate, so call it rarely. -ENOPKG without ib_umad, -ENODEV without such a port, and
 * -EMEDIUMTYPE if that is not InfiniBand.
 */
int mad_origin_find(struct mad_origin *origin, const char *device, unsigned int port);

struct mad_limits {
	/* Requests in flight of each class, up to MAD_MAX_WINDOW; and to one target. */
	unsigned int window[MAD_CLASS_COUNT];
	unsigned int target_window;
	/* MADs a second, with retries; 0 for any number. */
	unsigned int rate;
	/* Optional: called at least every 50 ms while the engine runs. False interrupts it. */
	bool (*keeps_going)(void *arg);
	void *arg;
};

struct mad_reply {
	/* 0, -ETIMEDOUT, -EREMOTEIO for an error status, or -EBADMSG for a wrong answer. */
	int status;
	/* Tries that got no good answer, whatever came of the last. */
	unsigned int lost;
	/* On the monotonic clock. */
	uint64_t answered_ns;
	/* With status 0, the attribute. It lasts until the engine is next used. */
	const uint8_t *data;
};

/* One agent on one node. The caller owns it, and keeps it in place while the engine runs. */
struct mad_target {
	enum mad_class class;
	/* A PMA's. Change it with mad_target_set_lid(). */
	uint16_t lid;
	/* Fills in a zeroed request of the class, or says that there is none for now. */
	bool (*next)(struct mad_target *target, struct mad_request *request);
	/* Called once for each request; next() is then asked again. */
	void (*answered)(struct mad_target *target, const struct mad_request *request,
			 const struct mad_reply *reply);

	/* The engine's own; zeroed at first. A redirection ends when it goes unanswered. */
	struct mad_redirection redirection;
	struct mad_target *next_in_turn;
	unsigned int in_flight;
	bool has_turn;
};

/*
 * Call it before each reading. It forgets a redirection to another LID, since no SMP could tell
 * that such a LID has passed to another node.
 */
void mad_target_set_lid(struct mad_target *target, uint16_t lid);

struct mad_engine;

/*
 * @classes are MAD_CLASS_BITs. Errors are as for pma_agent_open(), and -EPROTONOSUPPORT for a port
 * that takes no SMPs.
 */
int mad_engine_open(struct mad_engine **engine, const struct mad_origin *origin,
		    unsigned int classes);
/* Accepts NULL. */
void mad_engine_close(struct mad_engine *engine);

/* The target has requests. Targets take turns. It may be called from a callback. */
void mad_engine_wake(struct mad_engine *engine, struct mad_target *target);

/*
 * Returns once no target has a request and none is in flight. -EINTR if it was interrupted; any
 * other error means that the port can no longer be used, -EDESTADDRREQ because it requires a GRH.
 * After an error, requests in flight are forgotten without a callback, and so are all targets.
 */
int mad_engine_run(struct mad_engine *engine, const struct mad_limits *limits);

/* One request, with no use of the target's callbacks. Returns the run's error or the reply's. */
int mad_engine_get(struct mad_engine *engine, const struct mad_limits *limits,
		   struct mad_target *target, const struct mad_request *request,
		   struct mad_reply *reply);

/* All that have gone out, with retries. */
uint64_t mad_engine_sent(const struct mad_engine *engine, enum mad_class class);
