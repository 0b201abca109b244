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
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "saved_tree.h"

#define NUMBER_TEXT_SIZE 64
#define MAX_GIGABITS 1000000
#define MAX_ERRNO 4095
#define MAX_TEXT_LINKS 16
#define UEVENT_SIZE 2048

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

static void (*_Atomic supplier)(const char *path, enum sysfs_need need);

void sysfs_set_supplier(void (*supply)(const char *path, enum sysfs_need need))
{
	supplier = supply;
}

/* A path, for the calls that end in "at". */
struct place {
	int from;
	char path[PATH_MAX];
	int text_links_followed;
};

static void ask_supplier(const struct sysfs_anchor *anchor, const char *path, enum sysfs_need need)
{
	void (*supply)(const char *, enum sysfs_need) = supplier;
	char from_root[PATH_MAX];

	if (!supply)
		return;
	if (!anchor || path[0] == '/')
		supply(path, need);
	else if (text_format(from_root, PATH_MAX, "%s/%s/%s", anchor->parent, anchor->name, path))
		supply(from_root, need);
}

static int find_place(struct place *place, const struct sysfs_dir *dir, const char *name,
		      enum sysfs_need need)
{
	const char *slash = dir->name[0] ? "/" : "";
	bool fits = dir->port == SYSFS_NO_PORT
			    ? text_format(place->path, PATH_MAX, "%s/%s%s%s", dir->base, dir->name,
					  slash, name)
			    : text_format(place->path, PATH_MAX, "%s/ports/%d/%s%s%s", dir->base,
					  dir->port, dir->name, slash, name);

	if (!fits)
		return -ENAMETOOLONG;
	place->text_links_followed = 0;
	place->from = dir->anchor ? dir->anchor->open(dir->anchor) : AT_FDCWD;
	if (dir->anchor && place->from < 0)
		return place->from;
	ask_supplier(dir->anchor, place->path, need);
	return saved_tree_map_path(place->path);
}

/* Terminates @text, which has room for that, before any padding and trailing white space. */
static void trim(char *text, size_t length)
{
	length = strnlen(text, length);
	while (length > 0 && isspace((unsigned char)text[length - 1]))
		length--;
	text[length] = '\0';
}

/* Zip and git can turn a link into a file that holds its target. Those of sysfs all lead upwards.
 */
static bool read_text_link(int from, const char *path, char target[PATH_MAX])
{
	struct stat status;
	ssize_t length;
	int fd;

	if (fstatat(from, path, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return false;
	fd = openat(from, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, target, PATH_MAX - 1);
	close(fd);
	trim(target, (size_t)MAX_OF(length, 0));
	return strncmp(target, "../", 3) == 0 && !strchr(target, '\n');
}

/* After a call has failed: whether such a file was in the way, and the path now leads through it.
 */
static bool follow_text_link(struct place *place)
{
	char head[PATH_MAX], target[PATH_MAX], rest[PATH_MAX];

	if (errno != ENOTDIR || place->text_links_followed++ == MAX_TEXT_LINKS)
		return false;
	for (const char *start = place->path, *end; (end = strchr(start, '/')); start = end + 1) {
		text_copy(head, (size_t)(end - place->path) + 1, place->path);
		if (!read_text_link(place->from, head, target))
			continue;
		text_copy(rest, sizeof(rest), end);
		head[start - place->path] = '\0';
		errno = ENAMETOOLONG;
		return text_format(place->path, PATH_MAX, "%s%s%s", head, target, rest);
	}
	errno = ENOTDIR;
	return false;
}

static int open_place(struct place *place, int flags)
{
	int fd;

	do
		fd = openat(place->from, place->path, flags | O_CLOEXEC);
	while (fd < 0 && follow_text_link(place));
	return fd < 0 ? -errno : fd;
}

static int stat_place(struct place *place, struct stat *status, int flags)
{
	while (fstatat(place->from, place->path, status, flags))
		if (!follow_text_link(place))
			return -errno;
	return 0;
}

static int open_file(const struct sysfs_dir *dir, const char *name)
{
	struct place place;
	int status = find_place(&place, dir, name, SYSFS_NEEDS_CONTENT);

	return status ? status : open_place(&place, O_RDONLY | O_NOCTTY);
}

int sysfs_open_directory(const struct sysfs_dir *dir)
{
	struct place place;
	int status = find_place(&place, dir, "", SYSFS_NEEDS_ENTRY);

	return status ? status : open_place(&place, O_PATH | O_DIRECTORY);
}

int sysfs_saved_error(const char *bytes, size_t size)
{
	size_t at = strlen(SYSFS_SAVED_ERROR);
	int number = 0;

	if (size == 0 || (bytes[0] == '\0' && memcmp(bytes, bytes + 1, size - 1) == 0))
		return -EMPTY_FILE;
	if (size < at || memcmp(bytes, SYSFS_SAVED_ERROR, at) != 0)
		return 0;
	for (; at < size && isdigit((unsigned char)bytes[at]) && number <= MAX_ERRNO; at++)
		number = number * 10 + (bytes[at] - '0');
	return number > 0 && number <= MAX_ERRNO ? -number : -EIO;
}

/* At offset 0 sysfs asks the driver anew, so one descriptor serves every reading. */
static int read_line(int fd, char *text, size_t size)
{
	ssize_t length = pread(fd, text, size, 0);
	int error = length < 0 ? -errno : sysfs_saved_error(text, (size_t)length);

	if (error)
		return error;
	/* Sysfs says that each file has 4096 bytes, and tar fills its copy up with NULs. */
	if (strnlen(text, (size_t)length) == size)
		return -EOVERFLOW;
	trim(text, (size_t)length);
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

int sysfs_read_bytes(const struct sysfs_dir *dir, const char *name, void *bytes, size_t size)
{
	int fd = open_file(dir, name), error;
	ssize_t length;

	if (fd < 0)
		return fd;
	length = read(fd, bytes, size);
	error = length < 0 ? -errno : sysfs_saved_error(bytes, (size_t)length);
	close(fd);
	return error ? error : (int)length;
}

int sysfs_file_read_text(struct sysfs_file *file, struct descriptor_budget *budget,
			 const struct sysfs_dir *dir, const char *name, char *text, size_t size)
{
	int status;

	if (!file->is_open) {
		if (budget && !descriptor_budget_take(budget))
			return sysfs_read_text(dir, name, text, size);
		file->fd = open_file(dir, name);
		file->is_open = true;
	}
	status = file->fd < 0 ? file->fd : read_line(file->fd, text, size);
	if (status)
		sysfs_file_close(file, budget);
	return status;
}

int sysfs_file_read_number(struct sysfs_file *file, struct descriptor_budget *budget,
			   const struct sysfs_dir *dir, const char *name, uint64_t *value)
{
	char text[NUMBER_TEXT_SIZE] = "";
	int status = sysfs_file_read_text(file, budget, dir, name, text, sizeof(text));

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
	if (file->fd >= 0)
		close(file->fd);
	file->is_open = false;
	if (budget)
		descriptor_budget_return(budget);
}

static uint64_t find_inode(const struct sysfs_dir *dir, const char *name, int flags)
{
	struct place place;
	struct stat status;

	if (find_place(&place, dir, name, SYSFS_NEEDS_ENTRY) || stat_place(&place, &status, flags))
		return 0;
	return status.st_ino;
}

bool sysfs_exists(const struct sysfs_dir *dir, const char *name)
{
	return find_inode(dir, name, AT_SYMLINK_NOFOLLOW) != 0;
}

uint64_t sysfs_inode(const struct sysfs_dir *dir, const char *name)
{
	return find_inode(dir, name, 0);
}

bool sysfs_is_plain_file(const struct sysfs_dir *dir, const char *name)
{
	char target[PATH_MAX];
	struct place place;
	struct stat status;

	return find_place(&place, dir, name, SYSFS_NEEDS_ENTRY) == 0 &&
	       stat_place(&place, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
	       !read_text_link(place.from, place.path, target);
}

int sysfs_read_whole_link(const struct sysfs_dir *dir, const char *name, char *target, size_t size)
{
	char whole[PATH_MAX];
	struct place place;
	ssize_t length = find_place(&place, dir, name, SYSFS_NEEDS_ENTRY);

	if (length < 0)
		return (int)length;
	do
		length = readlinkat(place.from, place.path, whole, sizeof(whole) - 1);
	while (length < 0 && follow_text_link(&place));
	if (length >= 0)
		whole[length] = '\0';
	else if (errno != EINVAL)
		return -errno;
	else if (!read_text_link(place.from, place.path, whole))
		return -EINVAL;
	return text_copy(target, size, whole) ? 0 : -EOVERFLOW;
}

/* A copy that follows links loses the names of their targets, but uevent files repeat them. */
static int read_name_from_uevent(const struct sysfs_dir *dir, const char *link, char *target,
				 size_t size)
{
	static const char *const own_keys[] = { "PCI_SLOT_NAME=", "INTERFACE=" };
	const char *last = basename(link);
	bool is_driver = strcmp(last, "driver") == 0;
	char path[PATH_MAX], text[UEVENT_SIZE], *rest = NULL;

	/* A driver is named in the file of the device that is bound to it. */
	if (is_driver)
		text_format(path, sizeof(path), "%.*suevent", (int)(last - link), link);
	else
		text_format(path, sizeof(path), "%s/uevent", link);
	if (sysfs_read_text(dir, path, text, sizeof(text)))
		return -EINVAL;
	for (char *line = strtok_r(text, "\r\n", &rest); line;
	     line = strtok_r(NULL, "\r\n", &rest)) {
		for (size_t i = 0; i < ARRAY_SIZE(own_keys); i++) {
			const char *key = is_driver ? "DRIVER=" : own_keys[i];

			if (strncmp(line, key, strlen(key)) == 0)
				return text_copy(target, size, line + strlen(key)) ? 0 : -EOVERFLOW;
		}
	}
	return -EINVAL;
}

int sysfs_read_link(const struct sysfs_dir *dir, const char *name, char *target, size_t size)
{
	char whole[PATH_MAX] = "";
	int status = sysfs_read_whole_link(dir, name, whole, sizeof(whole));

	if (status == -EINVAL)
		return read_name_from_uevent(dir, name, target, size);
	if (status)
		return status;
	return text_copy(target, size, basename(whole)) ? 0 : -EOVERFLOW;
}

static bool is_litter(const char *name)
{
	static const char *const names[] = { "README",	  "README.md",	 "README.txt",
					     "Thumbs.db", "desktop.ini", "__MACOSX" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return name[0] == '.';
}

int sysfs_list(const struct sysfs_dir *dir,
	       int (*visit)(void *arg, const char *name, uint64_t inode), void *arg)
{
	struct place place;
	struct stat found;
	int status = find_place(&place, dir, "", SYSFS_NEEDS_LIST), fd;
	DIR *stream;

	/* Missing directories are looked for again and again, and that should open nothing. */
	if (status == 0)
		status = stat_place(&place, &found, 0);
	if (status)
		return status;
	fd = open_place(&place, O_RDONLY | O_DIRECTORY);
	if (fd < 0)
		return fd;
	stream = allocation_note(fdopendir(fd));
	if (!stream) {
		close(fd);
		return -ENOMEM;
	}
	while (status == 0) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(stream);
		if (!entry) {
			status = -errno;
			break;
		}
		if (!is_litter(entry->d_name))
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
	uint64_t number;

	text += strspn(text, " \t");
	end = parse_digits(text, text[0] == '0' && text[1] == 'x' ? 16 : 10, &number);
	if (!end || (*end != '\0' && *end != ':'))
		return -ENODATA;
	*value = number;
	return 0;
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
