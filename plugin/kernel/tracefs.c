/* SPDX-License-Identifier: MIT */
#include "tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "sysfs.h"

#define MOUNT_POINT "kernel/tracing"
#define INSTANCES MOUNT_POINT "/instances"
#define NAME_PREFIX "collectd-rdma-"
#define READ_SIZE 4096
#define MAX_TEXT_BYTES (64U << 20)
#define CREATION_TRIES 3
#define REMOVAL_TRIES 100
#define REMOVAL_PAUSE_NS (50 * NS_PER_MS)

static bool is_mounted(const char *sysfs_root)
{
	struct statfs filesystem;
	char path[PATH_MAX];

	text_format(path, sizeof(path), "%s/" MOUNT_POINT, sysfs_root);
	return statfs(path, &filesystem) == 0 && filesystem.f_type == TRACEFS_MAGIC;
}

static int check_access(const char *path, int mode)
{
	return faccessat(AT_FDCWD, path, mode, AT_EACCESS) ? -errno : 0;
}

int tracefs_check(const char *sysfs_root, const char *event)
{
	char path[PATH_MAX];
	int status;

	if (!is_mounted(sysfs_root))
		return -ENODEV;
	text_format(path, sizeof(path), "%s/" INSTANCES, sysfs_root);
	status = check_access(path, W_OK);
	/* In lockdown the kernel leaves the mount empty. */
	if (status)
		return status == -ENOENT ? -EPERM : status;
	text_format(path, sizeof(path), "%s/" MOUNT_POINT "/events/%s", sysfs_root, event);
	status = check_access(path, F_OK);
	if (status)
		return status;
	text_format(path, sizeof(path), "%s/" MOUNT_POINT "/events/%s/hist", sysfs_root, event);
	status = check_access(path, F_OK);
	return status == -ENOENT ? -EOPNOTSUPP : status;
}

struct sweep {
	const char *sysfs_root;
	unsigned int removed;
};

static int remove_if_abandoned(void *arg, const char *name, uint64_t inode)
{
	struct sweep *sweep = arg;
	char path[PATH_MAX];

	(void)inode;
	if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) == 0 &&
	    text_format(path, sizeof(path), "%s/" INSTANCES "/%s", sweep->sysfs_root, name))
		sweep->removed += rmdir(path) == 0;
	return 0;
}

unsigned int tracefs_sweep(const char *sysfs_root)
{
	struct sysfs_dir instances = sysfs_dir_under(sysfs_root, INSTANCES);
	struct sweep sweep = { sysfs_root, 0 };

	if (is_mounted(sysfs_root))
		sysfs_list(&instances, remove_if_abandoned, &sweep);
	return sweep.removed;
}

/* A file of @event, or of the instance itself if that is NULL. */
static int open_file(const struct trace_instance *instance, const char *event, const char *name,
		     int flags)
{
	char path[PATH_MAX];
	int fd;

	if (event)
		text_format(path, sizeof(path), "%s/events/%s/%s", instance->name, event, name);
	else
		text_format(path, sizeof(path), "%s/%s", instance->name, name);
	fd = openat(instance->parent_fd, path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int write_file(const struct trace_instance *instance, const char *event, const char *name,
		      const char *text)
{
	/* Truncating a trigger file would remove the event's other histograms. */
	int fd = open_file(instance, event, name, O_WRONLY | O_APPEND);
	int status;

	if (fd < 0)
		return fd;
	status = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return status;
}

static int create_and_hold(struct trace_instance *instance, const char *purpose)
{
	/* The time tells apart processes that have the same number in their PID namespaces. */
	text_format(instance->name, sizeof(instance->name), NAME_PREFIX "%s-%d-%" PRIx64, purpose,
		    getpid(), clock_monotonic_ns());
	if (mkdirat(instance->parent_fd, instance->name, 0700))
		return -errno;
	instance->held_fd = open_file(instance, NULL, "buffer_size_kb", O_RDONLY);
	if (instance->held_fd >= 0)
		return 0;
	unlinkat(instance->parent_fd, instance->name, AT_REMOVEDIR);
	return instance->held_fd;
}

/*
 * Older kernels keep one flag for all instances that says "the buffer has its final size". While
 * it is clear they print "(expanded: N)", and a resize here would set it, leaving whoever traces
 * next with the few kilobytes that the global buffer has at boot.
 */
static int shrink_buffer(struct trace_instance *instance)
{
	char size[64] = "";

	if (read(instance->held_fd, size, sizeof(size) - 1) < 0)
		return -errno;
	instance->keeps_buffer = strstr(size, "expanded");
	return instance->keeps_buffer ? 0 : write_file(instance, NULL, "buffer_size_kb", "1");
}

/* A trigger that names an event takes a reference on its module. This one has no other effect. */
static int hold_module(const struct trace_instance *instance, const char *event)
{
	char trigger[HISTOGRAM_TRIGGER_SIZE];

	text_format(trigger, sizeof(trigger), "enable_hist:%s", event);
	for (char *at = trigger; (at = strchr(at, '/'));)
		*at = ':';
	return write_file(instance, event, "trigger", trigger);
}

int trace_instance_open(struct trace_instance *instance, const char *sysfs_root,
			const char *purpose, const char *rare_event)
{
	char path[PATH_MAX];
	int status, tries = 0;

	text_format(path, sizeof(path), "%s/" INSTANCES, sysfs_root);
	instance->parent_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (instance->parent_fd < 0)
		return -errno;
	/* Another process's sweep can take it between its creation and our hold. */
	do
		status = create_and_hold(instance, purpose);
	while ((status == -ENOENT || status == -ENODEV) && ++tries < CREATION_TRIES);
	if (status) {
		close(instance->parent_fd);
		return status;
	}
	instance->is_open = true;
	status = shrink_buffer(instance);
	if (status == 0)
		status = hold_module(instance, rare_event);
	if (status)
		trace_instance_close(instance);
	return status;
}

/* A copy of our descriptor can outlast it for a moment, as in a child that is about to exec. */
static int remove_once_free(const struct trace_instance *instance)
{
	for (int tries = 1; unlinkat(instance->parent_fd, instance->name, AT_REMOVEDIR); tries++) {
		if (errno != EBUSY || tries == REMOVAL_TRIES)
			return -errno;
		nanosleep(&(struct timespec){ .tv_nsec = REMOVAL_PAUSE_NS }, NULL);
	}
	return 0;
}

int trace_instance_close(struct trace_instance *instance)
{
	int status;

	if (!instance->is_open)
		return 0;
	close(instance->held_fd);
	status = remove_once_free(instance);
	close(instance->parent_fd);
	free(instance->text);
	*instance = (struct trace_instance){ 0 };
	/* A sweep was quicker. */
	return status == -ENOENT || status == -ENODEV ? 0 : status;
}

static int write_trigger(const struct trace_instance *instance, const struct histogram *histogram,
			 bool remove)
{
	char command[1 + HISTOGRAM_TRIGGER_SIZE] = "!";

	histogram_trigger(histogram, command + 1);
	return write_file(instance, histogram->event, "trigger", remove ? command : command + 1);
}

int trace_instance_add(struct trace_instance *instance, const struct histogram *histogram)
{
	return write_trigger(instance, histogram, false);
}

int trace_instance_remove(struct trace_instance *instance, const struct histogram *histogram)
{
	return write_trigger(instance, histogram, true);
}

/* Reads to the end into a buffer that grows, and closes @fd. */
static int read_text(int fd, char **buffer, size_t *capacity)
{
	ssize_t length = 1;
	int status = 0;

	for (size_t used = 0; length > 0; used += (size_t)length) {
		char *text = array_reserve(*buffer, capacity, used + READ_SIZE, 1);

		if (text)
			*buffer = text;
		if (!text || used >= MAX_TEXT_BYTES) {
			status = text ? -EFBIG : -ENOMEM;
			break;
		}
		length = read(fd, text + used, *capacity - used - 1);
		if (length < 0)
			status = -errno;
		else
			text[used + (size_t)length] = '\0';
	}
	close(fd);
	return status;
}

int trace_instance_read(struct trace_instance *instance, const char *event)
{
	int fd = open_file(instance, event, "hist", O_RDONLY);

	return fd < 0 ? fd : read_text(fd, &instance->text, &instance->text_capacity);
}

int tracefs_has_field(const char *sysfs_root, const char *event, const char *field)
{
	char path[PATH_MAX], declared[64], *format = NULL;
	size_t capacity = 0;
	int fd, status;

	text_format(path, sizeof(path), "%s/" MOUNT_POINT "/events/%s/format", sysfs_root, event);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	/* As in "field:u16 pkey;". */
	text_format(declared, sizeof(declared), " %s;", field);
	status = read_text(fd, &format, &capacity);
	if (status == 0)
		status = strstr(format, "field:") ? strstr(format, declared) != NULL : -EPROTO;
	free(format);
	return status;
}
