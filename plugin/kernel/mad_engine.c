/* SPDX-License-Identifier: MIT */
#include "mad_engine.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "mad_port.h"

#define PERMISSIVE_LID 0xffff
#define GENERAL_SERVICES_QP 1
#define LONGEST_WAIT_NS (50 * NS_PER_MS)
/* The kernel reports a timeout itself, but says nothing of a send that failed. */
#define TIMEOUT_SLACK_NS (100 * NS_PER_MS)
/* poll() counts in milliseconds, so the rate cap lets this much time be made up for. */
#define CATCH_UP_NS (4 * NS_PER_MS)
/* A transaction id is a serial number above the position of its slot. */
#define SLOT_COUNT ((uint32_t)((size_t)MAD_CLASS_COUNT * MAD_MAX_WINDOW))

/* A request from when its target gives it until it is answered. */
struct slot {
	/* NULL if the slot is free. */
	struct mad_target *target;
	struct mad_request request;
	uint32_t transaction;
	/* 0 while it waits to be sent. */
	uint64_t given_up_ns;
	unsigned int lost;
	bool was_redirected;
};

struct lane {
	int agent;
	unsigned int in_flight;
	uint64_t sent;
	struct mad_target *first_in_turn;
	struct mad_target *last_in_turn;
};

/* The library's header has one of two sizes, so the MAD is found with umad_get_mad(). */
struct packet {
	_Alignas(uint64_t) uint8_t bytes[sizeof(struct ib_user_mad) + MAD_SIZE];
};

struct mad_engine {
	int fd;
	/* SMPs that go by LID are a class of their own to the kernel. */
	int lid_routed_agent;
	uint16_t pkey_index;
	uint32_t serial;
	uint64_t next_send_ns;
	uint64_t next_expiry_check_ns;
	unsigned int unsent;
	struct lane lanes[MAD_CLASS_COUNT];
	struct slot slots[SLOT_COUNT];
	struct packet received;
};

int mad_engine_open(struct mad_engine **engine, const struct mad_origin *origin,
		    unsigned int classes)
{
	static const int codes[] = {
		[MAD_SMP] = UMAD_CLASS_SUBN_DIRECTED_ROUTE, [MAD_PMA] = UMAD_CLASS_PERF_MGMT
	};
	struct mad_engine *self = allocate(sizeof(*self));
	int status;

	if (!self)
		return -ENOMEM;
	self->pkey_index = origin->pkey_index;
	status = self->fd = mad_port_open(origin->device, origin->port);
	for (size_t class = 0; status >= 0 && class < MAD_CLASS_COUNT; class ++) {
		self->lanes[class].agent = -1;
		if (classes & MAD_CLASS_BIT(class))
			status = self->lanes[class].agent =
				mad_port_register(self->fd, codes[class]);
	}
	if (status >= 0 && classes & MAD_CLASS_BIT(MAD_SMP))
		status = self->lid_routed_agent =
			mad_port_register(self->fd, UMAD_CLASS_SUBN_LID_ROUTED);
	if (status < 0) {
		mad_engine_close(self);
		return status;
	}
	*engine = self;
	return 0;
}

void mad_engine_close(struct mad_engine *engine)
{
	if (engine && engine->fd >= 0)
		umad_close_port(engine->fd);
	free(engine);
}

uint64_t mad_engine_sent(const struct mad_engine *engine, enum mad_class class)
{
	return engine->lanes[class].sent;
}

void mad_target_set_lid(struct mad_target *target, uint16_t lid)
{
	if (target->lid != lid || target->redirection.lid != lid)
		target->redirection = (struct mad_redirection){ 0 };
	target->lid = lid;
}

void mad_engine_wake(struct mad_engine *engine, struct mad_target *target)
{
	struct lane *lane = &engine->lanes[target->class];

	if (target->has_turn)
		return;
	target->has_turn = true;
	target->next_in_turn = NULL;
	*(lane->first_in_turn ? &lane->last_in_turn->next_in_turn : &lane->first_in_turn) = target;
	lane->last_in_turn = target;
}

static struct mad_target *take_turn(struct lane *lane)
{
	struct mad_target *target = lane->first_in_turn;

	lane->first_in_turn = target->next_in_turn;
	target->has_turn = false;
	return target;
}

static void address(const struct mad_engine *engine, const struct slot *slot, struct packet *packet)
{
	const struct mad_target *target = slot->target;
	const struct mad_redirection *other = &target->redirection;

	if (target->class == MAD_SMP)
		umad_set_addr(packet, slot->request.lid ? slot->request.lid : PERMISSIVE_LID, 0, 0,
			      0);
	else if (other->lid)
		umad_set_addr(packet, other->lid, (int)other->qp, other->sl, (int)other->qkey);
	else
		umad_set_addr(packet, target->lid, GENERAL_SERVICES_QP, 0, (int)UMAD_QKEY);
	umad_set_pkey(packet, engine->pkey_index);
}

/* Retries are ours and not the kernel's, so that they are counted and keep to the rate. */
static int send_slot(struct mad_engine *engine, struct slot *slot, const struct mad_limits *limits,
		     uint64_t now_ns)
{
	struct lane *lane = &engine->lanes[slot->target->class];
	int agent = slot->target->class == MAD_SMP && slot->request.lid ? engine->lid_routed_agent
									: lane->agent;
	struct packet packet = { 0 };

	slot->transaction = ++engine->serial * SLOT_COUNT + (uint32_t)(slot - engine->slots);
	slot->given_up_ns = now_ns + slot->request.timeout_ms * NS_PER_MS + TIMEOUT_SLACK_NS;
	engine->unsent--;
	if (limits->rate)
		engine->next_send_ns = MAX_OF(engine->next_send_ns, now_ns - CATCH_UP_NS) +
				       NS_PER_SECOND / limits->rate;
	mad_encode(&slot->request, slot->transaction, umad_get_mad(&packet));
	address(engine, slot, &packet);
	if (umad_send(engine->fd, agent, &packet, MAD_SIZE, slot->request.timeout_ms, 0) == 0) {
		lane->sent++;
		return 0;
	}
	/* All that the kernel can find wrong with a PMA's Get is an address without a GRH. */
	if (errno == EINVAL && slot->target->class == MAD_PMA)
		return -EDESTADDRREQ;
	return errno && errno != EINTR ? -errno : -EIO;
}

static struct slot *fill_slot(struct mad_engine *engine, enum mad_class class,
			      const struct mad_limits *limits)
{
	struct lane *lane = &engine->lanes[class];
	struct slot *slot = &engine->slots[(size_t) class * MAD_MAX_WINDOW];

	while (lane->first_in_turn &&
	       lane->in_flight < MIN_OF(limits->window[class], MAD_MAX_WINDOW)) {
		struct mad_target *target = take_turn(lane);
		struct mad_request request = { 0 };

		if (target->in_flight >= limits->target_window || !target->next(target, &request))
			continue;
		while (slot->target)
			slot++;
		*slot = (struct slot){ .target = target, .request = request };
		target->in_flight++;
		lane->in_flight++;
		engine->unsent++;
		mad_engine_wake(engine, target);
		return slot;
	}
	return NULL;
}

static struct slot *next_to_send(struct mad_engine *engine, const struct mad_limits *limits)
{
	struct slot *slot;

	for (size_t i = 0; engine->unsent && i < SLOT_COUNT; i++)
		if (engine->slots[i].target && !engine->slots[i].given_up_ns)
			return &engine->slots[i];
	slot = fill_slot(engine, MAD_SMP, limits);
	return slot ? slot : fill_slot(engine, MAD_PMA, limits);
}

/* It leaves a request unsent only for the sake of the rate. */
static int send_all(struct mad_engine *engine, const struct mad_limits *limits)
{
	struct slot *slot;
	int status = 0;

	while (status == 0 && (slot = next_to_send(engine, limits))) {
		uint64_t now_ns = clock_monotonic_ns();

		if (now_ns < engine->next_send_ns)
			break;
		status = send_slot(engine, slot, limits, now_ns);
	}
	return status;
}

static void release(struct mad_engine *engine, struct slot *slot)
{
	engine->lanes[slot->target->class].in_flight--;
	slot->target->in_flight--;
	slot->target = NULL;
}

static void send_again(struct mad_engine *engine, struct slot *slot)
{
	slot->given_up_ns = 0;
	engine->unsent++;
}

static void end_try(struct mad_engine *engine, struct slot *slot, int status, const uint8_t *data)
{
	struct mad_target *target = slot->target;

	if (status == -ETIMEDOUT)
		target->redirection = (struct mad_redirection){ 0 };
	if (status && status != -EREMOTEIO && slot->lost++ < slot->request.retries) {
		slot->was_redirected = false;
		send_again(engine, slot);
		return;
	}
	release(engine, slot);
	mad_engine_wake(engine, target);
	target->answered(target, &slot->request,
			 &(struct mad_reply){ .status = status == -EBUSY ? -EREMOTEIO : status,
					      .lost = slot->lost,
					      .answered_ns = clock_monotonic_ns(),
					      .data = status ? NULL : data });
}

static void accept_packet(struct mad_engine *engine, size_t length)
{
	uint8_t *mad = umad_get_mad(&engine->received);
	uint32_t transaction = mad_transaction(mad);
	struct slot *slot = &engine->slots[transaction % SLOT_COUNT];
	struct mad_redirection redirection;
	int status = -ETIMEDOUT;

	mad_wipe_keys(mad);
	/* Left over from a try that was given up. */
	if (!slot->target || !slot->given_up_ns || slot->transaction != transaction)
		return;
	if (umad_status(&engine->received) == 0)
		status = mad_check_reply(&slot->request, mad, length, &redirection);
	if (status == -EREMOTE && !slot->was_redirected) {
		slot->was_redirected = true;
		slot->target->redirection = redirection;
		send_again(engine, slot);
		return;
	}
	if (status == -EREMOTE) {
		slot->target->redirection = (struct mad_redirection){ 0 };
		status = -EREMOTEIO;
	}
	end_try(engine, slot, status, mad_data(mad));
}

/* The length of a packet, or 0. Under ibsim's preload only poll() works, and on this alone. */
static int receive(struct mad_engine *engine, uint64_t wait_ns)
{
	struct pollfd port = { .fd = engine->fd, .events = POLLIN };
	int length = MAD_SIZE;

	if (poll(&port, 1, (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS)) <= 0)
		return 0;
	if (!(port.revents & POLLIN))
		return -ENODEV;
	if (umad_recv(engine->fd, &engine->received, &length, 0) < 0)
		return errno == EAGAIN || errno == EINTR ? 0 : -ENODEV;
	return length;
}

static void give_up_overdue(struct mad_engine *engine, uint64_t now_ns)
{
	if (now_ns < engine->next_expiry_check_ns)
		return;
	engine->next_expiry_check_ns = now_ns + LONGEST_WAIT_NS;
	for (struct slot *slot = engine->slots; slot < engine->slots + SLOT_COUNT; slot++)
		if (slot->target && slot->given_up_ns && slot->given_up_ns <= now_ns)
			end_try(engine, slot, -ETIMEDOUT, NULL);
}

static int await_packet(struct mad_engine *engine)
{
	uint64_t now_ns = clock_monotonic_ns(), wait_ns = LONGEST_WAIT_NS;
	int length;

	if (engine->unsent)
		wait_ns = MIN_OF(wait_ns,
				 engine->next_send_ns - MIN_OF(now_ns, engine->next_send_ns));
	length = receive(engine, wait_ns);
	/* Only with nothing left to read: a reply is not late because this thread was. */
	if (length == 0)
		give_up_overdue(engine, now_ns);
	else if (length > 0)
		accept_packet(engine, (size_t)length);
	return MIN_OF(length, 0);
}

static unsigned int count_in_flight(const struct mad_engine *engine)
{
	return engine->lanes[MAD_SMP].in_flight + engine->lanes[MAD_PMA].in_flight;
}

/* Replies that are on their way are awaited for a moment: ibsim's preload dies of a late one. */
static void forget_all(struct mad_engine *engine)
{
	uint64_t until_ns = clock_monotonic_ns() + 2 * LONGEST_WAIT_NS;
	unsigned int awaited = count_in_flight(engine) - engine->unsent;

	while (awaited-- && clock_monotonic_ns() < until_ns && receive(engine, LONGEST_WAIT_NS) > 0)
		mad_wipe_keys(umad_get_mad(&engine->received));
	for (struct slot *slot = engine->slots; slot < engine->slots + SLOT_COUNT; slot++)
		if (slot->target)
			release(engine, slot);
	for (struct lane *lane = engine->lanes; lane < engine->lanes + MAD_CLASS_COUNT; lane++)
		while (lane->first_in_turn)
			take_turn(lane);
	engine->unsent = 0;
}

int mad_engine_run(struct mad_engine *engine, const struct mad_limits *limits)
{
	int status = 0;

	while (status == 0) {
		if (limits->keeps_going && !limits->keeps_going(limits->arg))
			status = -EINTR;
		if (status == 0)
			status = send_all(engine, limits);
		if (status == 0 && count_in_flight(engine) == 0 &&
		    !engine->lanes[MAD_SMP].first_in_turn)
			return 0;
		if (status == 0 && count_in_flight(engine))
			status = await_packet(engine);
	}
	forget_all(engine);
	return status;
}

struct single_get {
	struct mad_target target;
	const struct mad_request *request;
	struct mad_reply *reply;
};

static bool give_single(struct mad_target *target, struct mad_request *request)
{
	struct single_get *get = container_of(target, struct single_get, target);

	if (!get->request)
		return false;
	*request = *get->request;
	get->request = NULL;
	return true;
}

static void keep_single(struct mad_target *target, const struct mad_request *request,
			const struct mad_reply *reply)
{
	(void)request;
	*container_of(target, struct single_get, target)->reply = *reply;
}

int mad_engine_get(struct mad_engine *engine, const struct mad_limits *limits,
		   struct mad_target *target, const struct mad_request *request,
		   struct mad_reply *reply)
{
	struct single_get get = { .target = { .class = mad_class_of(request->attribute),
					      .lid = target->lid,
					      .next = give_single,
					      .answered = keep_single,
					      .redirection = target->redirection },
				  .request = request,
				  .reply = reply };
	int status;

	*reply = (struct mad_reply){ .status = -EINTR };
	mad_engine_wake(engine, &get.target);
	status = mad_engine_run(engine, limits);
	target->redirection = get.target.redirection;
	return status ? status : reply->status;
}
