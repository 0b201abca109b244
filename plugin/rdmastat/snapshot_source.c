/* SPDX-License-Identifier: MIT */
#include "snapshot_source.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "saved_values.h"
#include "snapshot_interfaces.h"
#include "snapshot_module.h"

#define ENTRY_LINK (ENTRY_FILE + 1)
/* As many as the kernel follows in one path. */
#define MAX_HOPS 40
#define NOWHERE "outside-the-tree/"

/* What a reader of saved trees may ask for, but a live host lacks or must not have read. */
static const struct stand_in {
	const char *pattern;
	/* NULL if there is no other way. */
	int (*read)(const struct snapshot_source *source, const char *real,
		    char bytes[MAX_SAVED_FILE_SIZE]);
	bool is_not_in_sysfs;
	bool takes_rtnl;
} stand_ins[] = {
	/* These spin while the RTNL is held. */
	{ "*/net/*/speed", snapshot_ask_speed, false, true },
	{ "*/net/*/@(carrier|duplex|phys_port_*|phys_switch_id|bonding/slaves)", NULL, false,
	  false },
	/* These are the adapter's registers and memory. */
	{ "*pci*/@(config|rom|resource[0-9]*)", NULL, false, false },
	{ "*/" SAVED_STATISTICS, snapshot_ask_statistics, true, true },
	{ "*/" SAVED_LINK_VALUES, snapshot_ask_link_values, true, true },
	{ "*/" SAVED_HEALTH, snapshot_ask_health, true, false },
	{ "*/" SAVED_MODULE, snapshot_ask_module, true, true },
};

static const struct stand_in *find_stand_in(const struct snapshot_source *source, const char *real)
{
	for (size_t i = 0; source->is_live && i < ARRAY_SIZE(stand_ins); i++)
		if (fnmatch(stand_ins[i].pattern, real, FNM_EXTMATCH) == 0)
			return &stand_ins[i];
	return NULL;
}

bool snapshot_source_takes_rtnl(const struct snapshot_source *source, const char *real)
{
	const struct stand_in *stand_in = find_stand_in(source, real);

	return stand_in && stand_in->takes_rtnl;
}

static int locate(const struct snapshot_source *source, const char *real, char path[PATH_MAX])
{
	if (!text_format(path, PATH_MAX, "%s/%s/", source->root, real))
		return -ENAMETOOLONG;
	if (saved_tree_map_path(path))
		return -ENOENT;
	path[strlen(path) - 1] = '\0';
	return 0;
}

static int examine(const struct snapshot_source *source, const char *real, char target[PATH_MAX])
{
	struct sysfs_dir root = sysfs_dir_under(source->root, "");
	size_t own_length, length = strlen(real);
	const char *part = saved_tree_part(source->root, &own_length);
	const struct stand_in *stand_in = find_stand_in(source, real);
	char path[PATH_MAX];
	struct stat entry;
	int status;

	if (stand_in && stand_in->is_not_in_sysfs)
		return ENTRY_FILE;
	/* A copy of a part of sysfs does not have the directories that lead to that. */
	if (strncmp(part, real, length) == 0 && part[length] == '/')
		return ENTRY_DIRECTORY;
	status = locate(source, real, path);
	if (status)
		return status;
	if (lstat(path, &entry))
		return -errno;
	if (S_ISDIR(entry.st_mode))
		return ENTRY_DIRECTORY;
	/* To see whether a file is a link in disguise is to read it. */
	if (source->is_live && !S_ISLNK(entry.st_mode))
		return ENTRY_FILE;
	status = sysfs_read_whole_link(&root, real, target, PATH_MAX);
	if (status == -EINVAL)
		return ENTRY_FILE;
	return status ? status : ENTRY_LINK;
}

static void go_up(char *real)
{
	size_t length = (size_t)(basename(real) - real);

	real[length ? length - 1 : 0] = '\0';
}

/* The way from the directory of @link up to the root, and on by @first and @then. */
static void spell_from_root(char out[PATH_MAX], const char *link, const char *first,
			    const char *then)
{
	size_t length = 0;

	for (; (link = strchr(link, '/')) && length + sizeof("../") < PATH_MAX; link++) {
		text_copy(out + length, PATH_MAX - length, "../");
		length += strlen("../");
	}
	text_format(out + length, PATH_MAX - length, "%s%s", first, then);
}

struct walk {
	const struct snapshot_source *source;
	struct snapshot_tree *tree;
	/* Where it has got to. */
	char *real;
	unsigned int links;
	/* A link has been made to lead nowhere. */
	bool was_cut;
};

static int walk_along(struct walk *walk, const char *path);

/* NOLINTNEXTLINE(misc-no-recursion): it ends after MAX_HOPS. */
static int walk_through_link(struct walk *walk, const char *given)
{
	const char *root = walk->source->root, *name = basename(given);
	char link[PATH_MAX], target[PATH_MAX];
	size_t length = strlen(root);
	int kind = -EXDEV;

	text_copy(link, sizeof(link), walk->real);
	go_up(walk->real);
	if (strncmp(given, root, length) == 0 && given[length] == '/')
		spell_from_root(target, link, ".", given + length);
	else
		text_copy(target, sizeof(target), given);
	if (target[0] != '/' && walk->links++ < MAX_HOPS)
		kind = walk_along(walk, target);
	/* Its last name is kept, since that is all that is read of some links. */
	if (kind == -EXDEV) {
		spell_from_root(target, link, NOWHERE, strcmp(name, "..") == 0 ? "" : name);
		walk->was_cut = true;
		kind = -ENOENT;
	}
	if (kind == ENTRY_DIRECTORY)
		snapshot_tree_add_directory(walk->tree, walk->real);
	snapshot_tree_add_link(walk->tree, link, target);
	return kind;
}

/* NOLINTNEXTLINE(misc-no-recursion): it ends after MAX_HOPS. */
static int step(struct walk *walk, const char *name, int length)
{
	size_t end = strlen(walk->real);
	char target[PATH_MAX];
	int kind;

	if (length == 0 || (length == 1 && name[0] == '.'))
		return ENTRY_DIRECTORY;
	if (length == 2 && strncmp(name, "..", 2) == 0) {
		/* A link that comes this way needs the directory that it leaves. */
		snapshot_tree_add_directory(walk->tree, walk->real);
		go_up(walk->real);
		return end ? ENTRY_DIRECTORY : -EXDEV;
	}
	if (!text_format(walk->real + end, PATH_MAX - end, "%s%.*s", end ? "/" : "", length, name))
		return -ENAMETOOLONG;
	kind = examine(walk->source, walk->real, target);
	return kind == ENTRY_LINK ? walk_through_link(walk, target) : kind;
}

/* NOLINTNEXTLINE(misc-no-recursion): it ends after MAX_HOPS. */
static int walk_along(struct walk *walk, const char *path)
{
	int kind = ENTRY_DIRECTORY;

	while (kind == ENTRY_DIRECTORY && path[0]) {
		size_t length = strcspn(path, "/");

		kind = step(walk, path, (int)length);
		path += length + (path[length] == '/');
	}
	/* There is no telling where the rest would lead. */
	if (strstr(path, ".."))
		return -EXDEV;
	return kind == ENTRY_FILE && path[0] ? -ENOTDIR : kind;
}

int snapshot_source_follow(const struct snapshot_source *source, struct snapshot_tree *tree,
			   const char *path, char real[PATH_MAX])
{
	struct walk walk = { .source = source, .tree = tree, .real = real };
	int kind;

	real[0] = '\0';
	kind = walk_along(&walk, path);
	return walk.was_cut ? -EXDEV : kind;
}

static int read_file(const struct snapshot_source *source, const char *real,
		     char bytes[MAX_SAVED_FILE_SIZE])
{
	char path[PATH_MAX];
	struct stat entry;
	ssize_t got = 1;
	int fd, length = locate(source, real, path);

	if (length)
		return length;
	if (lstat(path, &entry) == 0 && !S_ISREG(entry.st_mode))
		return -EINVAL;
	fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	while (got > 0 && length < MAX_SAVED_FILE_SIZE) {
		got = read(fd, bytes + length, (size_t)(MAX_SAVED_FILE_SIZE - length));
		length = got < 0 ? -errno : length + (int)got;
	}
	close(fd);
	return length ? length : -EMPTY_FILE;
}

int snapshot_source_read(const struct snapshot_source *source, const char *real,
			 char bytes[MAX_SAVED_FILE_SIZE])
{
	const struct stand_in *stand_in = find_stand_in(source, real);

	if (!stand_in)
		return read_file(source, real, bytes);
	return stand_in->read ? stand_in->read(source, real, bytes) : -EPERM;
}
