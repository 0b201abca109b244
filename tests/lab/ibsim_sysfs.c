/* SPDX-License-Identifier: MIT */
/*
 * Shows the tree in $LAB_SYSFS as the RDMA classes of /sys, to the calls that ibsim's preload does
 * not catch. That one's own tree lacks files, and never changes.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SYSFS "/sys"
#define CLASSES SYSFS "/class/infiniband"

static const char *redirect(const char *path, char other[PATH_MAX])
{
	const char *tree = getenv("LAB_SYSFS");

	if (!tree || strncmp(path, CLASSES, strlen(CLASSES)) != 0)
		return path;
	snprintf(other, PATH_MAX, "%s%s", tree, path + strlen(SYSFS));
	return other;
}

int openat(int fd, const char *file, int oflag, ...)
{
	char other[PATH_MAX];
	va_list rest;
	mode_t mode;

	va_start(rest, oflag);
	mode = oflag & O_CREAT ? va_arg(rest, mode_t) : 0;
	va_end(rest);
	return (int)syscall(SYS_openat, fd, redirect(file, other), oflag, mode);
}

int fstatat(int fd, const char *file, struct stat *buf, int flag)
{
	char other[PATH_MAX];

	return (int)syscall(SYS_newfstatat, fd, redirect(file, other), buf, flag);
}

int access(const char *name, int type)
{
	char other[PATH_MAX];

	return (int)syscall(SYS_faccessat, AT_FDCWD, redirect(name, other), type);
}
