/* SPDX-License-Identifier: MIT */
#include "sysfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#define NUMBER_TEXT_SIZE 64
#define MAX_GIGABITS 1000000

bool descriptor_budget_take(struct descriptor_budget *budget)
{
	int left = atomic_load(&budget->left);

	while (left > 0)
		if (atomic_compare_exchange_weak(&budget->left, &left, left - 1))
			return true;
	return false;
}

void descriptor_budget_return(struct descriptor_budget *budget)
{
	atomic_fetch_add(&budget->left, 1);
}

static int make_path(char path[PATH_MAX], const struct sysfs_dir *dir, const char *name)
{
	const char *slash = dir->name[0] ? "/" : "";
	bool fits = dir->port == SYSFS_NO_PORT
			    ? text_format(path, PATH_MAX, "%s/%s%s%s", dir->base, dir->name, slash,
					  name)
			    : text_format(path, PATH_MAX, "%s/ports/%d/%s%s%s", dir->base,
					  dir->port, dir->name, slash, name);

	return fits ? 0 : -ENAMETOOLONG;
}

static int open_file(const struct sysfs_dir *dir, const char *name)
{
	char path[PATH_MAX];
	int fd = make_path(path, dir, name);

	if (fd < 0)
		return fd;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return fd < 0 ? -errno : fd;
}

/* At offset 0 sysfs asks the driver anew, so one descriptor serves every reading. */
static int read_line(int fd, char *text, size_t size)
{
	ssize_t length = pread(fd, text, size, 0);

	if (length < 0)
		return -errno;
	if ((size_t)length == size)
		return -EOVERFLOW;
	while (length > 0 && isspace((unsigned char)text[length - 1]))
		length--;
	text[length] = '\0';
	return 0;
}

int sysfs_read_text(const struct sysfs_dir *dir, const char *name, char *text, size_t size)
{
	int fd = open_file(dir, name);
	int status;

	if (fd < 0)
		return fd;
	status = read_line(fd, text, size);
	close(fd);
	return status;
}

int sysfs_read_number(const struct sysfs_dir *dir, const char *name, uint64_t *value)
{
	char text[NUMBER_TEXT_SIZE] = "";
	int status = sysfs_read_text(dir, name, text, sizeof(text));

	return status ? status : sysfs_parse_number(text, value);
}

int sysfs_file_read_number(struct sysfs_file *file, struct descriptor_budget *budget,
			   const struct sysfs_dir *dir, const char *name, uint64_t *value)
{
	char text[NUMBER_TEXT_SIZE] = "";
	int status;

	if (!file->is_open) {
		if (!descriptor_budget_take(budget))
			return sysfs_read_number(dir, name, value);
		file->fd = open_file(dir, name);
		if (file->fd < 0) {
			descriptor_budget_return(budget);
			return file->fd;
		}
		file->is_open = true;
	}
	status = read_line(file->fd, text, sizeof(text));
	if (status == 0)
		status = sysfs_parse_number(text, value);
	if (status)
		sysfs_file_close(file, budget);
	return status;
}

void sysfs_file_close(struct sysfs_file *file, struct descriptor_budget *budget)
{
	if (!file->is_open)
		return;
	close(file->fd);
	file->is_open = false;
	descriptor_budget_return(budget);
}

bool sysfs_exists(const struct sysfs_dir *dir, const char *name)
{
	char path[PATH_MAX];

	return make_path(path, dir, name) == 0 && access(path, F_OK) == 0;
}

int sysfs_read_link(const struct sysfs_dir *dir, const char *name, char *target, size_t size)
{
	char path[PATH_MAX], whole[PATH_MAX];
	ssize_t length;

	if (make_path(path, dir, name))
		return -ENAMETOOLONG;
	length = readlink(path, whole, sizeof(whole) - 1);
	if (length < 0)
		return -errno;
	whole[length] = '\0';
	return text_copy(target, size, basename(whole)) ? 0 : -EOVERFLOW;
}

int sysfs_list(const struct sysfs_dir *dir,
	       int (*visit)(void *arg, const char *name, uint64_t inode), void *arg)
{
	char path[PATH_MAX];
	int status = make_path(path, dir, "");
	DIR *stream;

	if (status)
		return status;
	/* Missing directories are looked for again and again, and that should open nothing. */
	if (access(path, F_OK))
		return -errno;
	stream = opendir(path);
	if (!stream)
		return -errno;
	while (status == 0) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(stream);
		if (!entry) {
			status = -errno;
			break;
		}
		if (entry->d_name[0] != '.')
			status = visit(arg, entry->d_name, entry->d_ino);
	}
	closedir(stream);
	return status;
}

bool sysfs_is_mounted_at(const char *root)
{
	struct statfs filesystem;

	return statfs(root, &filesystem) == 0 && filesystem.f_type == SYSFS_MAGIC;
}

/* Stricter than strtoull(), which would take a sign. */
static const char *parse_digits(const char *text, int base, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, base);
	return errno ? NULL : end;
}

int sysfs_parse_number(const char *text, uint64_t *value)
{
	const char *end;

	text += strspn(text, " \t");
	end = parse_digits(text, text[0] == '0' && text[1] == 'x' ? 16 : 10, value);
	return end && (*end == '\0' || *end == ':') ? 0 : -ENODATA;
}

int sysfs_parse_rate(const char *text, uint64_t *bits_per_second, uint64_t *lanes)
{
	static const char unit[] = " Gb/sec";
	uint64_t gigabits, digit_worth = 1000000000;
	const char *at = parse_digits(text, 10, &gigabits);

	if (!at || gigabits > MAX_GIGABITS)
		return -ENODATA;
	*bits_per_second = gigabits * digit_worth;
	/* By hand, because strtod() would follow the host's locale. */
	if (*at == '.') {
		for (at++; isdigit((unsigned char)*at); at++) {
			digit_worth /= 10;
			*bits_per_second += (uint64_t)(*at - '0') * digit_worth;
		}
	}
	if (strncmp(at, unit, strlen(unit)) != 0)
		return -ENODATA;
	at = strchr(at, '(');
	at = at ? parse_digits(at + 1, 10, lanes) : NULL;
	if (!at || *at != 'X')
		*lanes = 0;
	return 0;
}
