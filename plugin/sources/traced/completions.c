/* SPDX-License-Identifier: MIT */
/* Work completions that failed, for the kernel users whose tracepoints carry the vendor's code. */
#include <errno.h>
#include <string.h>

#include "codes.h"
#include "tracer.h"

#define CLIENT "nfs_client"
#define SERVER "nfs_server"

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

static bool is_traced(const char *user, const char *operation)
{
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++)
		if (strcmp(user, tracepoints[i].user) == 0 &&
		    (!operation || strcmp(operation, tracepoints[i].operation) == 0))
			return true;
	return false;
}

static bool is_user(const char *const values[])
{
	return is_traced(values[0], NULL);
}

static bool is_flush(const char *const values[])
{
	return is_traced(values[0], values[1]) &&
	       code_named(values[2], vendor_code_name, 0, UINT32_MAX) >= 0;
}

static bool is_failure(const char *const values[])
{
	int64_t status = code_named(values[3], completion_status_name, 1, UINT32_MAX);

	return status >= 0 && status != COMPLETION_FLUSHED && is_flush(values);
}

enum {
	FAILURE,
	FLUSH,
	FAILURE_SUM,
	FLUSH_SUM,
	DROPPED,
};

#define KIND_HELP "Work requests that completed with this status and vendor code."

/* The sums exist from the start, so that the first error of any kind is a rise in some series. */
static const struct family families[] = {
	[FAILURE] = { .name = "{user}_{operation}_{status}_vendor_{code}", .help = KIND_HELP,
		.scope = SCOPE_HOST, .type = TYPE_ERRORS,
		.labels = LABELS("user", "operation", "code", "status"), .has_values = is_failure, },
	[FLUSH] = { .name = "{user}_{operation}_wr_flush_err_vendor_{code}", .help = KIND_HELP,
		.scope = SCOPE_HOST, .type = TYPE_ERRORS, .role = ROLE_FLUSH,
		.labels = LABELS("user", "operation", "code"), .has_values = is_flush, },
	[FAILURE_SUM] = { .name = "{user}_failed", .help = "This user's error completions other than flushes.",
		.scope = SCOPE_HOST, .type = TYPE_DERIVE, .labels = LABELS("user"), .has_values = is_user, },
	[FLUSH_SUM] = { .name = "{user}_flushed", .help = "This user's work requests that were flushed, as at every disconnect.",
		.scope = SCOPE_HOST, .type = TYPE_DERIVE, .labels = LABELS("user"), .has_values = is_user, },
	[DROPPED] = DROPPED_EVENTS_FAMILY("completions", SCOPE_HOST),
};

static const struct tracer_spec spec = {
	.dropped = &families[DROPPED],
	.rare_event = "rpcrdma/xprtrdma_wc_li_wake",
	.not_loaded = "the tracepoints of NFS over RDMA are missing; run `modprobe rpcrdma`",
};

static const struct subject subject = { .scope = SCOPE_HOST, .safe_name = "completions" };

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
	counter_set_restart(&self->set, "");
	for (size_t i = 0; i < ARRAY_SIZE(tracepoints); i++) {
		struct histogram histogram = histogram_of(&tracepoints[i]);
		int status = trace_instance_add(&self->tracer.instance, &histogram);

		visit_heard(visit);
		self->is_traced[i] = status == 0;
		if (status && status != -ENOENT) {
			tracer_succeeded(&self->tracer, visit, status);
			tracer_stop(&self->tracer, visit);
			return;
		}
	}
}

static void add_to_sum(const struct walk *walk, bool flushed, uint64_t amount)
{
	row_sums_add(walk->set, walk->visit, &families[flushed ? FLUSH_SUM : FAILURE_SUM],
		     &walk->tracepoint->user, amount);
}

static void count_row(void *arg, const struct histogram_row *row)
{
	const struct walk *walk = arg;
	const struct tracepoint *tracepoint = walk->tracepoint;
	struct code_name status = completion_status_name(row->keys[0]);
	struct code_name code = vendor_code_name(row->keys[1]);
	const char *const values[] = { tracepoint->user, tracepoint->operation, code.text,
				       status.text };
	bool flushed = row->keys[0] == COMPLETION_FLUSHED;
	struct counter *counter;
	size_t known;

	add_to_sum(walk, flushed, row->hits);
	known = walk->set->count;
	counter = row_sums_add(walk->set, walk->visit, &families[flushed ? FLUSH : FAILURE], values,
			       row->hits);
	if (!counter || walk->set->count == known || flushed)
		return;
	counter_set_settle(walk->set, walk->visit);
	if (counter->selected)
		visit_notify(walk->visit, SEVERITY_WARNING, &subject, counter->metric,
			     "%s: first %s completion with status %s and vendor_err %s",
			     tracepoint->user, tracepoint->operation, status.text, code.text);
}

static int count_all(struct completions *self, struct visit *visit)
{
	struct trace_instance *instance = &self->tracer.instance;
	uint64_t dropped = 0, began_ns = visit_heard(visit);

	row_sums_begin(&self->set);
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
	visit_counted(visit, (struct time_span){ began_ns, visit_heard(visit) });
	tracer_add_drops(&self->tracer, visit, &spec, &self->set, dropped);
	row_sums_publish(&self->set, visit, &subject);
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
		tracer_succeeded(&self->tracer, visit, status);
	if (!possible || status == -ESRCH)
		tracer_stop(&self->tracer, visit);
}

static void close_completions(void *state, struct visit *visit)
{
	struct completions *self = state;

	tracer_stop(&self->tracer, visit);
	counter_set_release(&self->set, visit);
}

static const struct source source = {
	.scope = SCOPE_HOST,
	.state_size = sizeof(struct completions),
	.read = read_completions,
	.close = close_completions,
};

const struct group completions_group = {
	.name = "completions",
	.help = "Failed work requests of NFS over RDMA, by status and vendor code. It needs root.",
	.budget_ns = 2 * NS_PER_SECOND,
	.counts_from_zero = true,
	SOURCES(&trace_sweep_source, &source),
	FAMILIES(families),
};
