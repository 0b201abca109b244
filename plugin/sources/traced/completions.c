/* SPDX-License-Identifier: MIT */
/* Work completions that failed, for the kernel users whose tracepoints carry the vendor's code. */
#include <errno.h>
#include <inttypes.h>

#include "codes.h"
#include "tracer.h"

#define CLIENT "nfs_client"
#define SERVER "nfs_server"

static const struct tracer_spec spec = {
	.group = GROUP_COMPLETIONS,
	.rare_event = "rpcrdma/xprtrdma_wc_li_wake",
	.not_loaded = "the tracepoints of NFS over RDMA are missing; run `modprobe rpcrdma`",
};

/* Not every kernel has them all. */
static const struct tracepoint {
	const char *event;
	const char *user;
	const char *operation;
} tracepoints[] = {
	{ "rpcrdma/xprtrdma_wc_receive", CLIENT, "recv" },
	{ "rpcrdma/xprtrdma_wc_send", CLIENT, "send" },
	{ "rpcrdma/xprtrdma_wc_fastreg", CLIENT, "fastreg" },
	{ "rpcrdma/xprtrdma_wc_li", CLIENT, "local_inv" },
	{ "rpcrdma/xprtrdma_wc_li_wake", CLIENT, "local_inv" },
	{ "rpcrdma/xprtrdma_wc_li_done", CLIENT, "local_inv" },
	{ "rpcrdma/svcrdma_wc_recv_err", SERVER, "recv" },
	{ "rpcrdma/svcrdma_wc_recv_flush", SERVER, "recv" },
	{ "rpcrdma/svcrdma_wc_send_err", SERVER, "send" },
	{ "rpcrdma/svcrdma_wc_send_flush", SERVER, "send" },
	{ "rpcrdma/svcrdma_wc_read_err", SERVER, "read" },
	{ "rpcrdma/svcrdma_wc_read_flush", SERVER, "read" },
	{ "rpcrdma/svcrdma_wc_write_err", SERVER, "write" },
	{ "rpcrdma/svcrdma_wc_write_flush", SERVER, "write" },
	{ "rpcrdma/svcrdma_wc_reply_err", SERVER, "reply" },
	{ "rpcrdma/svcrdma_wc_reply_flush", SERVER, "reply" },
};

static const struct subject subject = { .kind = SUBJECT_HOST, .instance = "host-completions" };

struct completions {
	struct tracer tracer;
	bool is_traced[ARRAY_SIZE(tracepoints)];
	struct counter_set set;
};

struct walk {
	struct counter_set *set;
	struct visit *visit;
	const struct tracepoint *tracepoint;
};

static struct histogram histogram_of(const struct tracepoint *tracepoint)
{
	return (struct histogram){ tracepoint->event, "status,vendor_err", 128, "status != 0" };
}

static void start(struct completions *self, struct visit *visit)
{
	if (!tracer_start(&self->tracer, visit, &spec))
		return;
	tally_restart(&self->set, "");
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
		struct histogram histogram = histogram_of(&tracepoints[i]);
		int status = trace_instance_add(&self->tracer.instance, &histogram);

		self->is_traced[i] = status == 0;
		if (status && status != -ENOENT) {
			tracer_succeeded(&self->tracer, visit, &spec, status);
			tracer_stop(&self->tracer, visit, &spec);
			return;
		}
	}
}

/* These exist from the start, so that the first error of any kind is a rise in some series. */
static void add_to_sum(const struct walk *walk, bool flushed, uint64_t amount)
{
	static const struct counter_info infos[] = {
		TRACED_COUNTER(TYPE_DERIVE, "This user's error completions other than flushes."),
		TRACED_COUNTER(
			TYPE_DERIVE,
			"This user's work requests that were flushed, as at every disconnect."),
	};
	struct counter_kind kind = { .group = GROUP_COMPLETIONS, .info = &infos[flushed] };
	char name[SERIES_NAME_SIZE];

	text_format(name, sizeof(name), "%s_%s", walk->tracepoint->user,
		    flushed ? "flushed" : "failed");
	tally_add(walk->set, walk->visit, &kind, name, amount);
}

static void count_row(void *arg, const struct histogram_row *row)
{
	static const struct counter_info info = TRACED_COUNTER(
		TYPE_ERRORS, "Work requests that completed with this status and vendor code.");
	static const struct counter_kind kind = { .group = GROUP_COMPLETIONS, .info = &info };
	const struct walk *walk = arg;
	const struct tracepoint *tracepoint = walk->tracepoint;
	struct code_name status = completion_status_name(row->keys[0]);
	bool flushed = row->keys[0] == COMPLETION_FLUSHED;
	char name[SERIES_NAME_SIZE];
	struct counter *counter;
	size_t known;

	add_to_sum(walk, flushed, row->hits);
	known = walk->set->count;
	completion_name(name, sizeof(name), tracepoint->user, tracepoint->operation, row->keys[0],
			row->keys[1]);
	counter = tally_add(walk->set, walk->visit, &kind, name, row->hits);
	if (!counter || walk->set->count == known || flushed)
		return;
	counter_set_settle(walk->set, walk->visit);
	if (counter->selected)
		report_event(walk->visit, SEVERITY_WARNING, &subject, &counter->metric,
			     "%s: first %s completion with status %s and vendor_err 0x%" PRIx64,
			     tracepoint->user, tracepoint->operation, status.text, row->keys[1]);
}

static int count_all(struct completions *self, struct visit *visit)
{
	struct trace_instance *instance = &self->tracer.instance;
	uint64_t dropped = 0;

	tally_begin(&self->set);
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
		struct histogram histogram = histogram_of(&tracepoints[i]);
		struct walk walk = { &self->set, visit, &tracepoints[i] };
		int status;

		if (!self->is_traced[i])
			continue;
		add_to_sum(&walk, false, 0);
		add_to_sum(&walk, true, 0);
		status = trace_instance_read(instance, histogram.event);
		if (status == 0)
			status = histogram_parse(&histogram, instance->text, count_row, &walk,
						 &dropped);
		if (status)
			return status;
	}
	tracer_tally_drops(&self->tracer, visit, &spec, &self->set, dropped);
	tally_publish(&self->set, visit, &subject);
	return 0;
}

static void read_completions(void *state, struct visit *visit)
{
	struct completions *self = state;
	bool possible = tracer_is_possible(&self->tracer, visit, &spec);
	int status;

	if (possible && !self->tracer.instance.is_open)
		start(self, visit);
	if (!self->tracer.instance.is_open)
		return;
	/* Also when the last device has just gone, which fails all that was in flight. */
	status = count_all(self, visit);
	if (status != -EAGAIN)
		tracer_succeeded(&self->tracer, visit, &spec, status);
	if (!possible || status == -ESRCH)
		tracer_stop(&self->tracer, visit, &spec);
}

static void close_completions(void *state, struct visit *visit)
{
	struct completions *self = state;

	tracer_stop(&self->tracer, visit, &spec);
	counter_set_release(&self->set, visit);
}

const struct source completions_source = {
	.name = "completions",
	.scope = PER_HOST,
	.groups = GROUP_BIT(GROUP_COMPLETIONS),
	.state_size = sizeof(struct completions),
	.read = read_completions,
	.close = close_completions,
};
