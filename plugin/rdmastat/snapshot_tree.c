/* SPDX-License-Identifier: MIT */
#include "snapshot_tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIRECTORY_FLAGS (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define README "README"

/* Before the entry is made, so that none can be left behind for lack of memory. */
static int remember(struct path_list *list, const char *path, size_t length)
{
	char **paths = array_reserve(list->paths, &list->capacity, list->count + 1, sizeof(*paths));

	if (!paths)
		return -ENOMEM;
	list->paths = paths;
	paths[list->count] = strndup(path, length);
	if (!paths[list->count])
		return -ENOMEM;
	list->count++;
	return 0;
}

/* Takes the result of the call that was to make the entry, and returns it or a negative errno. */
static int confirm(struct path_list *list, int result)
{
	if (result >= 0)
		return result;
	result = -errno;
	free(list->paths[--list->count]);
	return result;
}

static void release_list(struct path_list *list)
{
	while (list->count)
		free(list->paths[--list->count]);
	free(list->paths);
	*list = (struct path_list){ 0 };
}

static int enter(int parent, const char *name)
{
	int fd = openat(parent, name, DIRECTORY_FLAGS);

	return fd < 0 ? -errno : fd;
}

/* The directory of the first @length bytes of @path. With @made, what is missing of it is made. */
static int open_directory(int top, const char *path, size_t length, struct path_list *made)
{
	int fd = enter(top, ".");

	for (size_t at = 0, end; fd >= 0 && at < length; at = end + 1) {
		char name[NAME_MAX + 1];
		int parent = fd;

		end = at + strcspn(path + at, "/");
		text_copy(name, MIN_OF(end - at + 1, sizeof(name)), path + at);
		fd = enter(parent, name);
		if (fd == -ENOENT && made) {
			fd = remember(made, path, end);
			if (fd == 0)
				fd = confirm(made, mkdirat(parent, name, 0777));
			if (fd == 0)
				fd = enter(parent, name);
		}
		close(parent);
	}
	return fd;
}

static int open_parent(int top, const char *path, struct path_list *made)
{
	return open_directory(top, path, (size_t)(basename(path) - path), made);
}

void snapshot_tree_add_directory(struct snapshot_tree *tree, const char *path)
{
	int fd = tree->error;

	if (fd == 0)
		fd = open_directory(tree->fd, path, strlen(path), &tree->made_within);
	if (fd < 0)
		tree->error = fd;
	else
		close(fd);
}

void snapshot_tree_add_link(struct snapshot_tree *tree, const char *path, const char *target)
{
	struct path_list *made = &tree->made_within;
	int parent = tree->error ? tree->error : open_parent(tree->fd, path, made);
	int status = parent < 0 ? parent : remember(made, path, strlen(path));

	if (status == 0)
		status = confirm(made, symlinkat(target, parent, basename(path)));
	if (parent >= 0)
		close(parent);
	tree->error = status == -EEXIST ? 0 : status;
}

/* Closes @fd, which is when some file systems first tell that they are full. */
static int write_and_close(int fd, const char *bytes, size_t size)
{
	int status = 0;

	while (size && status == 0) {
		ssize_t written = write(fd, bytes, size);

		if (written <= 0) {
			status = written ? -errno : -EIO;
		} else {
			bytes += written;
			size -= (size_t)written;
		}
	}
	return close(fd) && status == 0 ? -errno : status;
}

static int open_for_content(struct snapshot_tree *tree, int parent, const char *path)
{
	const int flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
	struct path_list *made = &tree->made_within;
	int fd = remember(made, path, strlen(path));

	if (fd == 0)
		fd = confirm(made, openat(parent, basename(path), flags | O_CREAT | O_EXCL, 0666));
	if (fd != -EEXIST)
		return fd;
	fd = openat(parent, basename(path), flags);
	return fd < 0 ? -errno : fd;
}

bool snapshot_tree_has_content(const struct snapshot_tree *tree, const char *path)
{
	struct stat status;

	return fstatat(tree->fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_size > 0;
}

void snapshot_tree_add_file(struct snapshot_tree *tree, const char *path, const void *bytes,
			    size_t size)
{
	int parent, fd;

	if (tree->error || snapshot_tree_has_content(tree, path))
		return;
	parent = open_parent(tree->fd, path, &tree->made_within);
	fd = parent < 0 ? parent : open_for_content(tree, parent, path);
	tree->error = fd < 0 ? fd : write_and_close(fd, bytes, size);
	tree->file_count += size > 0;
	if (parent >= 0)
		close(parent);
}

/* As mkdir -p. @path has no slash at its end. */
static int make_top(struct snapshot_tree *tree, char *path)
{
	for (size_t end = 1; path[end - 1]; end++) {
		char after = path[end];
		struct stat existing;
		int status;

		if (after && after != '/')
			continue;
		path[end] = '\0';
		status = lstat(path, &existing) ? remember(&tree->made_above, path, end) : -EEXIST;
		if (status == 0)
			status = confirm(&tree->made_above, mkdir(path, 0777));
		path[end] = after;
		if (status && status != -EEXIST)
			return status;
	}
	return 0;
}

static int check_empty(int top)
{
	struct dirent **entries;
	int count = scandirat(top, ".", &entries, NULL, NULL), status = 0;

	if (count < 0)
		return -errno;
	while (count--) {
		if (strcmp(entries[count]->d_name, ".") != 0 &&
		    strcmp(entries[count]->d_name, "..") != 0)
			status = -ENOTEMPTY;
		free(entries[count]);
	}
	free(entries);
	return status;
}

/* Of two snapshots that find the same directory empty, only one can set the mark. */
static int claim(struct snapshot_tree *tree)
{
	struct path_list *made = &tree->made_within;
	int fd = check_empty(tree->fd);

	if (fd == 0)
		fd = remember(made, SAVED_TREE_UNFINISHED, strlen(SAVED_TREE_UNFINISHED));
	if (fd == 0)
		fd = confirm(made, openat(tree->fd, SAVED_TREE_UNFINISHED,
					  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
	if (fd < 0)
		return fd == -EEXIST ? -ENOTEMPTY : fd;
	close(fd);
	return 0;
}

int snapshot_tree_create(struct snapshot_tree *tree, const char *path, struct error *error)
{
	const char *cause = NULL;
	char top[PATH_MAX];
	struct stat existing;
	int status = text_copy(top, sizeof(top), path) ? 0 : -ENAMETOOLONG;

	*tree = (struct snapshot_tree){ .fd = -1 };
	/* With a slash at its end, a link would be followed. */
	for (size_t length = strlen(top); length > 1 && top[length - 1] == '/'; length--)
		top[length - 1] = '\0';
	if (status == 0)
		status = make_top(tree, top);
	if (status == 0) {
		tree->fd = open(top, DIRECTORY_FLAGS);
		status = tree->fd >= 0 && realpath(top, tree->path) ? claim(tree) : -errno;
	}
	if (status == 0)
		return 0;
	snapshot_tree_discard(tree);
	if (status == -ENOTEMPTY)
		cause = "it is not empty";
	else if (lstat(top, &existing) == 0 && !S_ISDIR(existing.st_mode))
		cause = S_ISLNK(existing.st_mode) ? "it is a link" : "it is not a directory";
	if (cause)
		return error_set(error, "cannot save to %.300s: %s; name a new directory", path,
				 cause);
	return error_set(error, "cannot save to %.300s: %s", path, errno_text(status));
}

int snapshot_tree_finish(struct snapshot_tree *tree, const char *readme)
{
	snapshot_tree_add_file(tree, README, readme, strlen(readme));
	if (tree->error == 0 && unlinkat(tree->fd, SAVED_TREE_UNFINISHED, 0))
		tree->error = -errno;
	return tree->error;
}

void snapshot_tree_keep(struct snapshot_tree *tree)
{
	if (tree->fd >= 0)
		close(tree->fd);
	tree->fd = -1;
	release_list(&tree->made_within);
	release_list(&tree->made_above);
}

/* The mark was made first, and so goes last. */
void snapshot_tree_discard(struct snapshot_tree *tree)
{
	for (size_t i = tree->made_within.count; i > 0; i--) {
		const char *path = tree->made_within.paths[i - 1];
		int parent = open_parent(tree->fd, path, NULL);

		/* What cannot be removed has to keep it. */
		if (parent < 0)
			break;
		if (unlinkat(parent, basename(path), 0))
			unlinkat(parent, basename(path), AT_REMOVEDIR);
		close(parent);
	}
	for (size_t i = tree->made_above.count; i > 0; i--)
		rmdir(tree->made_above.paths[i - 1]);
	snapshot_tree_keep(tree);
}
