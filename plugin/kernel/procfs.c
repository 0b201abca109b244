/* SPDX-License-Identifier: MIT */
#include "procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
#define STAT_NAME 2
#define STAT_FLAGS 9
#define STAT_START_TIME 22
#define PF_EXITING 0x4

uint64_t procfs_ticks_in(uint64_t ns)
{
	return ns / (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t procfs_ticks(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return procfs_ticks_in((uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec);
}

bool procfs_is_ours(void)
{
	char target[16] = "";

	return readlink("/proc/self", target, sizeof(target) - 1) > 0 &&
	       strtol(target, NULL, 10) == getpid();
}

/* The kernel makes these files whole, so one read gets all that fits. */
static int read_file(int directory, const char *name, char *text, size_t size)
{
	int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
	ssize_t length;
	int status;

	if (fd < 0)
		return -errno;
	length = read(fd, text, size);
	status = length < 0 ? -errno : (size_t)length == size ? -EOVERFLOW : 0;
	close(fd);
	if (status == 0)
		text[length] = '\0';
	return status;
}

int procfs_read_thread(uint32_t pid, struct thread_status *status, char *cgroups, size_t size)
{
	char path[32], stat[2048] = "";
	int directory, error;

	text_format(path, sizeof(path), "/proc/%" PRIu32, pid);
	directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (directory < 0)
		return -errno;
	/* In this order: a thread that is not exiting afterwards was not when they were read. */
	error = read_file(directory, "cgroup", cgroups, size);
	if (error == 0)
		error = read_file(directory, "stat", stat, sizeof(stat));
	close(directory);
	return error ? error : procfs_parse_stat(stat, status);
}

static bool stat_number(const char *name_end, int wanted, uint64_t *value)
{
	const char *space = name_end;

	for (int field = STAT_NAME; space && field < wanted; field++)
		space = strchr(space + 1, ' ');
	if (!space || space[1] < '0' || space[1] > '9')
		return false;
	*value = strtoull(space + 1, NULL, 10);
	return true;
}

int procfs_parse_stat(const char *text, struct thread_status *status)
{
	/* The name is the thread's own choice, and may hold spaces and parentheses. */
	const char *name_end = strrchr(text, ')');
	uint64_t flags;

	if (!stat_number(name_end, STAT_FLAGS, &flags) ||
	    !stat_number(name_end, STAT_START_TIME, &status->start_ticks))
		return -EBADMSG;
	status->is_exiting = flags & PF_EXITING;
	return 0;
}

int procfs_parse_cgroups(char *text, struct cgroup *cgroups, size_t capacity)
{
	size_t count = 0;

	while (text && *text) {
		char *rest = strsep(&text, "\n");
		const char *controllers;

		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		/* Without its newline, the last path may have been cut short. */
		if (!text || !rest || rest[0] != '/' || count == capacity)
			return -EBADMSG;
		cgroups[count++] = (struct cgroup){ controllers, rest };
	}
	return (int)count;
}
