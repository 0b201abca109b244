/* SPDX-License-Identifier: MIT */
/* What a source can ask of the collector during a visit, and how it gives what it has found. */
#pragma once

#include "device.h"
#include "options.h"
#include "sysfs.h"

struct nlmsghdr;

/* The kernel's locks that a driver may hold for a minute. Each has a thread that waits for it. */
enum kernel_lock {
	LOCK_RTNL,
	LOCK_DEVLINK,
	/* No lock: the wait is for the far ends of cables, which no device's thread has time for.
	 */
	LOCK_FAR_ENDS,
	LOCK_COUNT,
};

#define MAX_LACKS 4

/* What all readings share; read-only but for the budgets and what is the collector's own. */
struct context {
	const struct options *options;
	uint64_t interval_ns;
	/* False for a saved tree: then there are only files, and nothing of this host's kernel. */
	bool is_live;
	struct descriptor_budget file_budget;
	struct descriptor_budget agent_budget;

	/* The collector's own. A bit for each of a group's families that the options select. */
	uint64_t selected_families[MAX_GROUPS];
	/* A longer wait for the kernel means stuck. A host that chose it wants no exception. */
	uint64_t silence_limit_ns;
	bool silence_limit_is_fixed;
	atomic_uint_fast64_t read_errors;
	atomic_bool is_closing;
	/* What each group last said that it lacks. */
	_Atomic(const char *) missing[MAX_GROUPS];
	/* What it has said with visit_lacks(). */
	_Atomic(const char *) lacks[MAX_GROUPS][MAX_LACKS];
	void *group_shared[MAX_GROUPS];
	struct shared_devices *shared_devices;
	struct directory_passes *directory_passes;
	struct lock_worker *lock_workers[LOCK_COUNT];
};

/* On the monotonic clock. */
struct time_span {
	uint64_t began_ns;
	uint64_t ended_ns;
};

/* One call of a source. */
struct visit {
	struct context *context;
	/* Each is NULL outside its scope. */
	struct device *device;
	struct port *port;
	/* The position of the group that samples are given for. */
	unsigned int group;
	/* When the reading began, on the monotonic clock. */
	uint64_t now_ns;
	struct netlink_batch *netlink;
	/* When the requests of the sources were answered. */
	struct time_span exchange;

	/* The collector's own. */
	struct reader *reader;
	struct device_directory *directory;
};

static inline const struct group *visit_group(const struct visit *visit)
{
	return visit->context->options->table.groups[visit->group];
}

static inline const struct subject *visit_subject(const struct visit *visit)
{
	return visit->port ? &visit->port->subject : &visit->device->subject;
}

static inline const void *visit_settings(const struct visit *visit)
{
	return visit->context->options->group_settings[visit->group];
}

/* What all of the group's sources have in common. It outlives them, and guards itself. */
static inline void *visit_shared(const struct visit *visit)
{
	return visit->context->group_shared[visit->group];
}

/* For a source that also serves another group: the same visit for that, and whose turn it is. */
struct visit visit_as(const struct visit *visit, const struct group *group);
/* It is also false in a call that is only for deferred work. */
bool visit_is_due(const struct visit *visit);

/* Whether something that is read rarely, last at @read_ns or never, should be read now. */
static inline bool visit_minute_passed(const struct visit *visit, uint64_t read_ns)
{
	return read_ns == 0 || visit->now_ns - read_ns >= NS_PER_MINUTE;
}

/* Reaching the kernel. */

/* Queues @command, an rdma_nldev_command, for the visited port or device. */
void visit_queue(struct visit *visit, int command,
		 void (*on_reply)(void *arg, int error, struct nlmsghdr *reply), void *arg);

/*
 * A directory of the visited port, or of the visited device outside a port's scope; one of the
 * device in either scope; and one under the root of sysfs. A rename cannot lead them astray.
 */
struct sysfs_dir visit_dir(const struct visit *visit, const char *name);
struct sysfs_dir visit_device_dir(const struct visit *visit, const char *name);
struct sysfs_dir visit_root_dir(const struct visit *visit, const char *name);

/* What the kernel calls the visited device at this moment, for libraries that take only names. */
int visit_find_kernel_name(const struct visit *visit, char name[DEVICE_NAME_SIZE]);

/* Whether the options select a port of the device that has this kernel's name, and it is a link. */
bool visit_selects_device(const struct visit *visit, const char *name);

/*
 * Copies the selected devices that netlink knows. -EAGAIN until each has been tried once or is
 * stuck; one that has never been read counts as stuck, and has no port selected.
 */
int visit_list_devices(struct visit *visit, struct device_views *views);

/* Time. A reading that hears nothing from the kernel for too long is stuck. */

/* The kernel has just answered. Needed only between the calls of a long series. Returns the time.
 */
uint64_t visit_heard(const struct visit *visit);
/* As that, and the next call may rightly take this long, as when it ends in a timeout of our own.
 */
uint64_t visit_allow_wait(const struct visit *visit, uint64_t wait_ns);
/*
 * When counters were read. The group's samples for this port or device bear the end of the last
 * span given; without any, that of the source's call.
 */
void visit_counted(struct visit *visit, struct time_span span);
/* The same for the samples that follow, which were read as deferred work. */
void visit_counted_apart(struct visit *visit, struct time_span span);
/*
 * The samples that follow are made of what @group read at @read_ns. They bear exactly that time,
 * and that group's interval if it is the longer.
 */
void visit_counted_by(struct visit *visit, const struct group *group, uint64_t read_ns);

/* For a long reading: whether to give up because the host is shutting down, and how far it is. */
bool visit_is_closing(const struct visit *visit);
void visit_progress(const struct visit *visit, struct progress progress);

/* The source has changed the host, so that a shutdown must wait for it to close. */
void visit_owe_cleanup(const struct visit *visit);

/* Samples. */

/* Whether the options select one of the group's own families, which has no labels. */
bool visit_wants(const struct visit *visit, const struct family *family);
/* If so, gives a sample for the visited port or device. */
void visit_add(struct visit *visit, const struct family *family, uint64_t value);
/* Any sample; the caller has checked that it is selected. */
void visit_sample(struct visit *visit, const struct subject *subject, struct metric metric,
		  union value value);

/* Where a source with too many samples to be held gives them straight to the host. */
struct outlet {
	const struct sink *sink;
	const struct group *group;
	uint64_t wall_offset_ns;
	/* The group's. A copy may have another, for samples that come less often. */
	uint64_t interval_ns;
};

/* @give is called in the host's thread after this call and before the next, if at all. */
void visit_give_later(struct visit *visit, void (*give)(void *state, const struct outlet *outlet),
		      void *state);
/* As visit_sample(), but its pointers need last only during the call, and it has its own time. */
void outlet_sample(const struct outlet *outlet, const struct subject *subject, struct metric metric,
		   union value value, uint64_t read_ns);

/* A counter's total that a source has given. */
struct given_total {
	const struct group *group;
	/* NULL outside a port's scope. */
	const struct port *port;
	struct metric metric;
	uint64_t total;
	uint64_t read_ns;
};

/* Goes through those of this reading so far, but for any that took too long to have one time. */
void visit_each_total(const struct visit *visit,
		      void (*on_total)(void *arg, const struct given_total *given), void *arg);

/* A fact that is text. Zeroed, it is not known. */
struct info_text {
	struct label_values *labels;
	bool selected;
};

/* Takes the values of an info family's labels. They are copied only when they change. */
void info_text_set(struct info_text *info, const struct visit *visit, const struct family *family,
		   const char *const values[]);
/* If it is known and selected, gives its sample for the visited port or device. */
void info_text_publish(const struct info_text *info, struct visit *visit,
		       const struct family *family);
void info_text_clear(struct info_text *info);

/* The visited port's status goes to the host, as it is at the end of the reading. */
void visit_add_status(struct visit *visit);

/* Words. Each puts the visited port or device in front of the text. */

void visit_log(struct visit *visit, enum severity severity, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* For a device or port, a warning or failure is an alarm: it is not repeated before its okay. */
void visit_notify(struct visit *visit, enum severity severity, const struct subject *subject,
		  struct metric metric, const char *format, ...) PRINTF_LIKE(5, 6);
/* An okay that is sent only to end an alarm, which may be of the device's last registration. */
void visit_end_alarm(struct visit *visit, const struct subject *subject, struct metric metric,
		     const char *format, ...) PRINTF_LIKE(4, 5);

/* For the host's own thread. It makes the text one clean line. */
void sink_log(const struct sink *sink, enum severity severity, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* A read that may fail for a while. Zeroed, it works. */
struct fault {
	uint8_t failures;
	uint8_t pause;
};

/* Call once a cycle: false while the read is paused. Cheap checks need not ask. */
bool fault_allows_try(struct fault *fault);
/* Doubles the pause, up to 64 cycles, without a word. */
void fault_back_off(struct fault *fault);
/* Backs off, counts a read error, and logs the text if the read worked until now. */
void fault_raise(struct fault *fault, struct visit *visit, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Logs "<text> works again" if it had failed. */
void fault_clear(struct fault *fault, struct visit *visit, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* What the host must have for a group. Its lack is no read error. Zeroed, nothing is missing. */
struct prerequisite {
	const char *missing;
};

#define MISSING_LIVE_HOST "SysfsRoot is a saved tree; remove that option to read this host"

/*
 * Call each cycle, with a constant that says what is @missing and the step that supplies it, or
 * with NULL. Logs each change if the group was asked for by name. Returns whether all is there.
 */
bool prerequisite_update(struct prerequisite *prerequisite, struct visit *visit,
			 const char *missing);
/* The same for a group that is read port by port, and lacks it for good. Each is said once. */
void visit_lacks(struct visit *visit, const char *missing);
