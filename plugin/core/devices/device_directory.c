/* SPDX-License-Identifier: MIT */
#include "device_directory.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "directory_passes.h"

/* A list that is read while names change can miss one. */
#define MAX_SEARCHES 3
#define FOUND 1

static int open_named(const struct device_directory *directory, const char *name)
{
	char path[PATH_MAX];
	struct sysfs_dir dir =
		sysfs_dir_under(directory->visit->context->options->sysfs_root, path);
	struct stat status;
	int fd;

	text_format(path, sizeof(path), DEVICE_CLASS "/%s", name);
	fd = sysfs_open_directory(&dir);
	if (fd < 0)
		return fd;
	if (!directory->inode || (fstat(fd, &status) == 0 && status.st_ino == directory->inode))
		return fd;
	close(fd);
	return -ENOENT;
}

static int try_name(void *arg, const char *name, uint64_t inode)
{
	struct device_directory *directory = arg;

	(void)inode;
	directory->fd = open_named(directory, name);
	if (directory->fd < 0)
		return 0;
	text_copy(directory->name, sizeof(directory->name), name);
	return FOUND;
}

static int open_directory(struct sysfs_anchor *anchor)
{
	struct device_directory *directory = container_of(anchor, struct device_directory, anchor);
	struct sysfs_dir all =
		sysfs_dir_under(directory->visit->context->options->sysfs_root, DEVICE_CLASS);

	if (directory->was_tried)
		return directory->fd;
	directory->was_tried = true;
	directory->fd = -EMFILE;
	if (directory->passes && !directory_pass_take(directory->passes, directory->visit))
		return directory->fd;
	directory->fd = open_named(directory, directory->name);
	for (int i = 0; directory->inode && directory->fd == -ENOENT && i < MAX_SEARCHES; i++)
		sysfs_list(&all, try_name, directory);
	if (directory->fd < 0 && directory->passes)
		directory_pass_return(directory->passes, directory->visit);
	return directory->fd;
}

void device_directory_init(struct device_directory *directory, const struct visit *visit,
			   const char *name, uint64_t inode, struct directory_passes *passes)
{
	*directory = (struct device_directory){
		.anchor = { open_directory, DEVICE_CLASS, directory->name },
		.visit = visit,
		.inode = inode,
		.passes = passes,
	};
	text_copy(directory->name, sizeof(directory->name), name);
}

void device_directory_close(struct device_directory *directory)
{
	if (directory->was_tried && directory->fd >= 0) {
		close(directory->fd);
		if (directory->passes)
			directory_pass_return(directory->passes, directory->visit);
	}
	directory->was_tried = false;
}

int device_directory_check(struct device_directory *directory)
{
	int fd = open_directory(&directory->anchor);

	return MIN_OF(fd, 0);
}

struct sysfs_dir device_directory_top(struct device_directory *directory)
{
	return (struct sysfs_dir){ ".", SYSFS_NO_PORT, "", &directory->anchor };
}

struct sysfs_dir visit_device_dir(const struct visit *visit, const char *name)
{
	struct sysfs_dir dir = device_directory_top(visit->directory);

	dir.name = name;
	return dir;
}

struct sysfs_dir visit_dir(const struct visit *visit, const char *name)
{
	struct sysfs_dir dir = visit_device_dir(visit, name);

	if (visit->port)
		dir.port = (int)visit->port->number;
	return dir;
}

/* The path is absolute. A device's reading still opens its directory, to hold a pass meanwhile. */
struct sysfs_dir visit_root_dir(const struct visit *visit, const char *name)
{
	return (struct sysfs_dir){ visit->context->options->sysfs_root, SYSFS_NO_PORT, name,
				   visit->directory ? &visit->directory->anchor : NULL };
}

int visit_find_kernel_name(const struct visit *visit, char name[DEVICE_NAME_SIZE])
{
	int status;

	device_directory_close(visit->directory);
	status = device_directory_check(visit->directory);
	text_copy(name, DEVICE_NAME_SIZE, visit->directory->name);
	return status;
}
