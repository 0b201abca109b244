/* SPDX-License-Identifier: MIT */
/* The collector's threads, on a saved tree in which a FIFO stands for a driver that blocks. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector.h"
#include "groups.h"
#include "port_group.h"
#include "support/check.h"

#define DEVICES 24
#define INTERVAL_NS (200 * NS_PER_MS)
#define PATIENCE_NS (30 * NS_PER_SECOND)

struct bench {
	char root[64];
	struct collector *collector;
	struct sink sink;
	pthread_t thread;
	unsigned int readings[DEVICES];
	uint64_t devices;
	uint64_t stuck;
	unsigned int events[SEVERITY_FAILURE + 1];
	bool threads_left_behind;
};

static void on_sample(void *host, const struct sample *sample, const struct sample_time *time)
{
	struct bench *bench = host;

	(void)time;
	assert_true(pthread_equal(pthread_self(), bench->thread));
	if (sample->metric.family == &port_families[FAMILY_LINK_LAYER])
		bench->readings[strtol(sample->subject->device->shown, NULL, 10)]++;
	else if (sample->metric.family == &self_families[SELF_DEVICES])
		bench->devices = sample->value.integer;
	else if (sample->metric.family == &self_families[SELF_STUCK_DEVICES])
		bench->stuck = sample->value.integer;
}

static void on_event(void *host, const struct event *event)
{
	((struct bench *)host)->events[event->severity]++;
}

static void on_log(void *host, enum severity severity, const char *text)
{
	(void)severity;
	((struct bench *)host)->threads_left_behind |= strstr(text, "leaving behind") != NULL;
}

/* The path under the tree's root, with its folders made. Valid until the next call but one. */
static PRINTF_LIKE(2, 3) const char *path_of(const struct bench *bench, const char *format, ...)
{
	static char paths[2][PATH_MAX];
	static unsigned int calls;
	char *path = paths[calls++ % 2];
	size_t used = strlen(bench->root);
	va_list arguments;

	text_copy(path, PATH_MAX, bench->root);
	va_start(arguments, format);
	vsnprintf(path + used, PATH_MAX - used, format, arguments);
	va_end(arguments);
	for (char *slash = path + used; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	return path;
}

#define STATE_FILE "/class/infiniband/%d/ports/1/state"

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static void add_device(const struct bench *bench, int device)
{
	write_file(path_of(bench, "/class/infiniband/%d/ports/1/link_layer", device), "Ethernet");
	write_file(path_of(bench, STATE_FILE, device), "4: ACTIVE");
}

static void block(const struct bench *bench, int device)
{
	assert_int_equal(mkfifo(path_of(bench, "/fifo%d", device), 0600), 0);
	assert_int_equal(link(path_of(bench, "/fifo%d", device), path_of(bench, "/new")), 0);
	assert_int_equal(rename(path_of(bench, "/new"), path_of(bench, STATE_FILE, device)), 0);
}

static void wake(const struct bench *bench, int device)
{
	close(open(path_of(bench, "/fifo%d", device), O_WRONLY | O_NONBLOCK));
}

static void unblock(const struct bench *bench, int device)
{
	write_file(path_of(bench, "/new"), "4: ACTIVE");
	assert_int_equal(rename(path_of(bench, "/new"), path_of(bench, STATE_FILE, device)), 0);
	wake(bench, device);
}

static void take_away(const struct bench *bench, int device)
{
	static int removals;

	assert_int_equal(rename(path_of(bench, "/class/infiniband/%d", device),
				path_of(bench, "/gone%d", removals++)),
			 0);
}

#define READ_UNTIL(bench, condition)                                                             \
	for (uint64_t end_ns = clock_monotonic_ns() + PATIENCE_NS; !(condition); usleep(2000)) { \
		assert_true(clock_monotonic_ns() < end_ns);                                      \
		collector_read_devices((bench)->collector, &(bench)->sink);                      \
	}

static int start(void **state)
{
	struct bench *bench = calloc(1, sizeof(*bench));
	struct error error;
	struct options *options = options_new(&builtin_groups, &error);

	text_copy(bench->root, sizeof(bench->root), "/tmp/collector-XXXXXX");
	assert_non_null(mkdtemp(bench->root));
	for (int device = 0; device < DEVICES; device++)
		add_device(bench, device);
	assert_int_equal(
		options_set(options, "SysfsRoot", (const char *const[]){ bench->root }, 1, &error),
		0);
	assert_int_equal(
		options_set(options, "Collect", (const char *const[]){ "+jobs" }, 1, &error), 0);
	bench->thread = pthread_self();
	bench->sink = (struct sink){
		.sample = on_sample, .event = on_event, .log = on_log, .host = bench
	};
	bench->collector = collector_new(options, INTERVAL_NS, 0);
	READ_UNTIL(bench, bench->devices == DEVICES)
	*state = bench;
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static int stop(void **state)
{
	struct bench *bench = *state;

	collector_free(bench->collector, &bench->sink);
	nftw(bench->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	free(bench);
	return 0;
}

static void blocked_devices_are_flagged_and_the_last_healthy_one_is_read(void **state)
{
	struct bench *bench = *state;
	unsigned int before[DEVICES];

	for (int device = 1; device < DEVICES; device++)
		block(bench, device);
	READ_UNTIL(bench, bench->stuck == DEVICES - 1)
	memcpy(before, bench->readings, sizeof(before));
	READ_UNTIL(bench, bench->readings[0] >= before[0] + 5)
	assert_memory_equal(before + 1, bench->readings + 1, sizeof(before) - sizeof(*before));

	for (int device = 1; device < DEVICES; device++)
		unblock(bench, device);
	READ_UNTIL(bench, bench->stuck == 0)
	assert_int_equal(bench->events[SEVERITY_FAILURE], DEVICES - 1);
	assert_int_equal(bench->events[SEVERITY_OKAY], DEVICES - 1);
}

static void a_device_that_goes_while_blocked_is_freed_when_it_returns(void **state)
{
	struct bench *bench = *state;

	block(bench, 3);
	READ_UNTIL(bench, bench->stuck == 1)
	take_away(bench, 3);
	READ_UNTIL(bench, bench->devices == DEVICES - 1)
	assert_int_equal(bench->stuck, 0);
	wake(bench, 3);
	bench->readings[0] = 0;
	READ_UNTIL(bench, bench->readings[0] >= 20)
	collector_free(bench->collector, &bench->sink);
	bench->collector = NULL;
	assert_false(bench->threads_left_behind);
}

static void *read_host(void *arg)
{
	for (int cycle = 0; cycle < 200; cycle++)
		collector_read_host(arg, &(struct sink){ 0 });
	return NULL;
}

static void both_callbacks_run_while_devices_come_and_go(void **state)
{
	struct bench *bench = *state;
	pthread_t host_callback;

	assert_true(collector_has_host_work(bench->collector));
	assert_int_equal(pthread_create(&host_callback, NULL, read_host, bench->collector), 0);
	for (int device = 0; device < DEVICES; device++) {
		take_away(bench, device);
		READ_UNTIL(bench, bench->devices == DEVICES - 1)
		add_device(bench, device);
		READ_UNTIL(bench, bench->devices == DEVICES)
	}
	pthread_join(host_callback, NULL);
	assert_int_equal(bench->events[SEVERITY_FAILURE], DEVICES);
	assert_int_equal(bench->events[SEVERITY_OKAY], DEVICES);
}

/* Keeps what was abandoned in sight of the leak checker. */
static struct collector *volatile abandoned;

static void an_abandoned_thread_can_return_after_shutdown(void **state)
{
	struct bench *bench = *state;

	block(bench, 0);
	READ_UNTIL(bench, bench->stuck == 1)
	abandoned = bench->collector;
	collector_free(bench->collector, &bench->sink);
	bench->collector = NULL;
	assert_true(bench->threads_left_behind);
	/* The sanitizers judge what it touches now. */
	unblock(bench, 0);
	usleep(200000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(blocked_devices_are_flagged_and_the_last_healthy_one_is_read),
		TEST(a_device_that_goes_while_blocked_is_freed_when_it_returns),
		TEST(both_callbacks_run_while_devices_come_and_go),
		TEST(an_abandoned_thread_can_return_after_shutdown),
	};

	return cmocka_run_group_tests_name("collector", tests, NULL, NULL);
}
