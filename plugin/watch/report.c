/* SPDX-License-Identifier: MIT */
/* The process's page, and offering it to each daemon that comes to listen. */
#include <fcntl.h>
#include <linux/memfd.h>
#include <linux/stat.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "watch.h"

/* glibc has this, statx() and memfd_create() only since 2.28, and containers may be older. */
#ifndef AT_STATX_DONT_SYNC
#define AT_STATX_DONT_SYNC 0x4000
#endif

/* What pthread_atfork() calls. Without it, as in musl, we must still load, and count nothing. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) int __register_atfork(any_function prepare, any_function parent,
					    any_function child, void *library);

/* The program may close a descriptor of ours, and get the number again for a file of its own. */
struct descriptor {
	bool is_open;
	int number;
	uint64_t device, inode;
};

/* All of it starts afresh in a child. */
static struct report {
	/* It is set once. Without it nothing is counted. */
	struct watch_page *_Atomic page;
	/* A thread is known by its thread_counter, so one that gets a dead one's gets its place. */
	struct thread_counter *_Atomic threads[WATCH_THREADS];
	_Atomic uint64_t errors_before[WATCH_KINDS];
	/* In seconds, on the coarse clock. */
	_Atomic time_t next_check;

	atomic_bool page_has_failed;

	/* For the rest. A thread that finds it clear goes on without. The page's maker sets it
	 * first. */
	atomic_bool is_free;
	struct descriptor memory, connection;
	struct watch_offer offer;
	bool has_tried_to_connect;
} report;

_Thread_local struct thread_counter thread_counter __attribute__((tls_model("initial-exec")));
static _Thread_local bool shares_counter __attribute__((tls_model("initial-exec")));

/* Into zeroed memory. A hardened build would turn memcpy() into a call that musl lacks. */
static void copy_text(char *to, size_t size, const char *from)
{
	for (size_t i = 0; i + 1 < size && from[i]; i++)
		to[i] = from[i];
}

static struct descriptor describe(int number)
{
	struct statx status;

	/* fstat() is a symbol only since glibc 2.33, and may wait for a file server. */
	if (number < 0 ||
	    syscall(SYS_statx, number, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status))
		return (struct descriptor){ 0 };
	return (struct descriptor){ true, number,
				    (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor,
				    status.stx_ino };
}

/* Takes over @number. It must not fill a gap where the program expects a standard stream. */
static struct descriptor descriptor_keep(int number)
{
	struct descriptor kept;

	if (number >= 0 && number <= STDERR_FILENO) {
		int low = number;

		number = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(low);
	}
	kept = describe(number);
	if (!kept.is_open && number >= 0)
		close(number);
	return kept;
}

static bool descriptor_is_ours(const struct descriptor *kept)
{
	struct descriptor now = describe(kept->is_open ? kept->number : -1);

	return now.is_open && now.device == kept->device && now.inode == kept->inode;
}

static void descriptor_close(struct descriptor *kept)
{
	if (descriptor_is_ours(kept))
		close(kept->number);
	kept->is_open = false;
}

static void start_afresh(void)
{
	struct thread_state state = thread_state_save();

	descriptor_close(&report.connection);
	descriptor_close(&report.memory);
	if (report.page)
		munmap(report.page, sizeof(struct watch_page));
	memset(&report, 0, sizeof(report));
	thread_counter = (struct thread_counter){ 0 };
	shares_counter = false;
	thread_state_restore(state);
}

static struct watch_page *map_sealed(int file)
{
	struct watch_page *page;
	struct rlimit limit;

	/* Passing that limit raises a signal, and so does touching a hole that gets no memory. */
	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < sizeof(*page) ||
	    fallocate(file, 0, 0, sizeof(*page)))
		return NULL;
	page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (page == MAP_FAILED)
		return NULL;
	if (fcntl(file, F_ADD_SEALS, WATCH_SEALS) == 0)
		return page;
	munmap(page, sizeof(*page));
	return NULL;
}

/* Threads that begin together each make one, so that none waits or goes uncounted. One is kept. */
static bool make_page(void)
{
	static atomic_bool follows_forks;
	struct thread_state state = thread_state_save();
	struct watch_page *page, *none = NULL;
	struct descriptor memory = { 0 };
	bool is_kept;

	if (follows_forks ||
	    (__register_atfork && __register_atfork(NULL, NULL, start_afresh, NULL) == 0)) {
		follows_forks = true;
		memory = descriptor_keep((int)syscall(SYS_memfd_create, "rdmawatch",
						      MFD_CLOEXEC | MFD_ALLOW_SEALING));
	}
	page = memory.is_open ? map_sealed(memory.number) : NULL;
	is_kept = page && atomic_compare_exchange_strong(&report.page, &none, page);
	if (is_kept) {
		report.memory = memory;
		report.is_free = true;
	} else {
		if (page)
			munmap(page, sizeof(*page));
		descriptor_close(&memory);
	}
	report.page_has_failed = !page;
	thread_state_restore(state);
	return is_kept;
}

static bool send_offer(void)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = "" };
	struct msghdr message = { .msg_iov = &(struct iovec){ &report.offer, sizeof(report.offer) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	report.offer.layout = WATCH_LAYOUT;
	/* Bytes from before would be a spike. Errors from before are still news. */
	if (report.has_tried_to_connect)
		report.offer.before.posted_bytes = watch_page_totals(report.page).posted_bytes;
	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &report.memory.number, sizeof(int));
	return sendmsg(report.connection.number, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static void connect_to_daemon(void)
{
	const char *path = secure_getenv("RDMAWATCH_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	path = path && path[0] ? path : WATCH_DEFAULT_SOCKET;
	if (strlen(path) >= sizeof(address.sun_path) || !descriptor_is_ours(&report.memory))
		return;
	copy_text(address.sun_path, sizeof(address.sun_path), path);
	report.connection =
		descriptor_keep(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
	if (report.connection.is_open &&
	    (connect(report.connection.number, (struct sockaddr *)&address, sizeof(address)) ||
	     !send_offer()))
		descriptor_close(&report.connection);
}

/* This is done before each error is counted, so the last daemon has had all until now. */
static void notice_hang_up(void)
{
	struct pollfd connection = { .fd = report.connection.number };

	if (!report.connection.is_open ||
	    (descriptor_is_ours(&report.connection) && poll(&connection, 1, 0) <= 0))
		return;
	descriptor_close(&report.connection);
	report.offer.before = watch_page_totals(report.page);
	for (size_t i = 0; i < WATCH_KINDS; i++)
		report.errors_before[i] = report.offer.before.of_kind[i];
}

static bool is_time_to_check(void)
{
	struct timespec now;

	if (clock_gettime(CLOCK_MONOTONIC_COARSE, &now) || now.tv_sec < report.next_check)
		return false;
	report.next_check = now.tv_sec + 1;
	return true;
}

static void check_connection(bool may_connect)
{
	struct thread_state state;

	if (!atomic_exchange(&report.is_free, false))
		return;
	state = thread_state_save();
	notice_hang_up();
	if (!report.connection.is_open && may_connect) {
		connect_to_daemon();
		report.has_tried_to_connect = true;
	}
	thread_state_restore(state);
	report.is_free = true;
}

struct watch_page *report_begin(void)
{
	bool is_time = is_time_to_check();

	if (!report.page && (is_time || !report.page_has_failed) && make_page())
		is_time = true;
	if (is_time)
		check_connection(true);
	return report.page;
}

static void take_counter(struct watch_page *page)
{
	for (size_t i = 1; i < WATCH_THREADS; i++) {
		struct thread_counter *owner = NULL;

		if (atomic_compare_exchange_strong(&report.threads[i], &owner, &thread_counter) ||
		    owner == &thread_counter) {
			thread_counter.bytes = &page->posted[i].bytes;
			return;
		}
	}
	shares_counter = true;
}

void report_posted_slowly(uint64_t bytes)
{
	struct watch_page *page = report_begin();

	if (!page)
		return;
	if (!thread_counter.bytes && !shares_counter)
		take_counter(page);
	if (shares_counter) {
		atomic_fetch_add_explicit(&page->posted[0].bytes, bytes, memory_order_relaxed);
		return;
	}
	thread_counter.credit = CREDIT;
	thread_counter_add(bytes);
}

/* WATCH_KINDS if there is no room. */
static size_t find_kind(struct watch_page *page, uint64_t key)
{
	for (size_t i = 0; i < WATCH_KINDS; i++) {
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&page->kinds[i].key, &found, key) ||
		    found == key)
			return i;
	}
	return WATCH_KINDS;
}

static void set_example(struct watch_example *example, const struct ibv_context *context,
			const uint32_t *qp_number)
{
	*example = (struct watch_example){ 0 };
	copy_text(example->device, sizeof(example->device), context->device->name);
	if (!qp_number)
		return;
	example->known = WATCH_HAS_QP;
	example->qp_number = *qp_number;
	example->peer = peer_recall(context, *qp_number);
}

void report_failure(const struct ibv_context *context, uint32_t status, uint32_t vendor_code,
		    const uint32_t *qp_number)
{
	struct watch_page *page;
	uint64_t number;
	size_t kind;

	/* Tag matching's routine way to hand a rendezvous to software. */
	if (status == IBV_WC_TM_RNDV_INCOMPLETE)
		return;
	page = report_begin();
	if (!page)
		return;
	check_connection(false);
	if (status == IBV_WC_WR_FLUSH_ERR) {
		page->flushes++;
		return;
	}
	kind = find_kind(page, (uint64_t)status << 32 | vendor_code);
	if (kind == WATCH_KINDS) {
		page->other_errors++;
		return;
	}
	number = ++page->kinds[kind].count;
	if (number != report.errors_before[kind] + 1)
		return;
	set_example(&page->kinds[kind].example, context, qp_number);
	page->kinds[kind].example_number = number;
	/* The program may be about to end, so this cannot wait for the next second. */
	check_connection(true);
}
