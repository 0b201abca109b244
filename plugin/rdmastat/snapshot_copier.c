/* SPDX-License-Identifier: MIT */
#include "snapshot_copier.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "optics_group.h"

enum treatment {
	COPY,
	DO_NOT_ASK,
	LEAVE_OUT
};

struct rule {
	char *path;
	enum treatment treatment;
};

/* On the stack of the thread that reads. */
struct pending_read {
	const char *path;
	const char *real;
	LIST_ENTRY(pending_read) link;
};

static struct {
	pthread_mutex_t lock;
	/* Set once, before any other thread comes here. */
	char tree_path[PATH_MAX];
	struct snapshot_source source;

	/* NULL once it has stopped. */
	struct snapshot_tree *tree;
	struct rule *rules;
	size_t rule_count;
	size_t rule_capacity;
	LIST_HEAD(, pending_read) pending;
	/* One read has waited for it in vain, so the others would each cost a pass. */
	bool rtnl_is_held;
	struct copy_outcome outcome;
} copier = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* What follows @directory in @path, or NULL if that is not at or below it. */
static const char *below(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	if (strncmp(path, directory, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

static enum treatment treatment_of(const char *path)
{
	enum treatment treatment = COPY;

	for (size_t i = 0; i < copier.rule_count; i++)
		if (below(path, copier.rules[i].path))
			treatment = MAX_OF(treatment, copier.rules[i].treatment);
	return treatment;
}

static void add_rule(const char *path, enum treatment treatment)
{
	struct rule *rules;

	pthread_mutex_lock(&copier.lock);
	rules = array_reserve(copier.rules, &copier.rule_capacity, copier.rule_count + 1,
			      sizeof(*rules));
	if (rules) {
		copier.rules = rules;
		rules[copier.rule_count] = (struct rule){ text_duplicate(path), treatment };
		copier.rule_count += rules[copier.rule_count].path != NULL;
	}
	pthread_mutex_unlock(&copier.lock);
}

void copier_leave_out(const char *path)
{
	add_rule(path, LEAVE_OUT);
}

void copier_do_not_ask(const char *path)
{
	add_rule(path, DO_NOT_ASK);
}

static void note_failure(const char *path, int error)
{
	struct copy_outcome *outcome = &copier.outcome;
	struct copy_failure *failures;
	size_t at = outcome->failure_count;
	char *copy;

	/* That is how the kernel shows an unused entry of a GID table. */
	if (error == -EINVAL && strstr(path, "/gid_attrs/"))
		return;
	while (at && strcmp(outcome->failures[at - 1].path, path) > 0)
		at--;
	if (at && strcmp(outcome->failures[at - 1].path, path) == 0)
		return;
	failures = array_reserve(outcome->failures, &outcome->failure_capacity,
				 outcome->failure_count + 1, sizeof(*failures));
	if (!failures)
		return;
	outcome->failures = failures;
	copy = text_duplicate(path);
	if (!copy)
		return;
	memmove(failures + at + 1, failures + at,
		(outcome->failure_count++ - at) * sizeof(*failures));
	failures[at] = (struct copy_failure){ copy, error };
}

static void save_failure(const char *path, const char *real, int error)
{
	char text[128];

	if (snapshot_tree_has_content(copier.tree, real))
		return;
	text_format(text, sizeof(text), SYSFS_SAVED_ERROR "%d: %s\n", -error, errno_text(error));
	snapshot_tree_add_file(copier.tree, real, text, strlen(text));
	note_failure(path, error);
}

static void save_content(const char *path, const char *real, const char *bytes, size_t size)
{
	static const char *const patterns[IDENTIFIER_COUNT] = { [IDENTIFIER_GUID] = "*_guid",
								[IDENTIFIER_GID] = "*/gids/*",
								[IDENTIFIER_SERIAL] = "*/vpd" };
	int error = sysfs_saved_error(bytes, size);

	if (error) {
		save_failure(path, real, error);
		return;
	}
	snapshot_tree_add_file(copier.tree, real, bytes, size);
	for (size_t i = 0; i < IDENTIFIER_COUNT; i++)
		copier.outcome.holds[i] |= fnmatch(patterns[i], real, 0) == 0;
	/* An empty cage has only a newline. */
	copier.outcome.holds[IDENTIFIER_SERIAL] |=
		text_ends_with(real, "/" SAVED_MODULE) && size > 1;
}

/* Lets go of the lock meanwhile, so that one stuck driver does not hold up the others. */
static void copy_content(const char *path, const char *real)
{
	struct pending_read pending = { .path = path, .real = real };
	char *bytes = allocation_note(malloc(MAX_SAVED_FILE_SIZE));
	int length;

	LIST_INSERT_HEAD(&copier.pending, &pending, link);
	pthread_mutex_unlock(&copier.lock);
	length = bytes ? snapshot_source_read(&copier.source, real, bytes) : -ENOMEM;
	pthread_mutex_lock(&copier.lock);
	LIST_REMOVE(&pending, link);
	if (copier.tree && length < 0)
		save_failure(path, real, length);
	else if (copier.tree)
		save_content(path, real, bytes, (size_t)length);
	free(bytes);
}

/* Gives the tree the entry, but no content. Returns its kind, or a negative errno. */
static int copy_entry(const char *path, char real[PATH_MAX])
{
	int kind = -ENOENT;

	if (treatment_of(path) != LEAVE_OUT)
		kind = snapshot_source_follow(&copier.source, copier.tree, path, real);
	if (kind == ENTRY_DIRECTORY)
		snapshot_tree_add_directory(copier.tree, real);
	else if (kind == ENTRY_FILE)
		snapshot_tree_add_file(copier.tree, real, "", 0);
	else if (kind != -ENOENT && kind != -ENOTDIR)
		note_failure(path, kind);
	return kind;
}

static int copy_listed_entry(void *arg, const char *name, uint64_t inode)
{
	char path[PATH_MAX], real[PATH_MAX];

	(void)inode;
	if (text_format(path, sizeof(path), "%s/%s", (const char *)arg, name))
		copy_entry(path, real);
	return 0;
}

static void copy(char *path, enum sysfs_need need)
{
	char real[PATH_MAX];
	int kind = copy_entry(path, real);

	if (kind == ENTRY_DIRECTORY && need == SYSFS_NEEDS_LIST) {
		struct sysfs_dir dir = sysfs_dir_under(copier.source.root, real);
		int status = sysfs_list(&dir, copy_listed_entry, path);

		if (status)
			note_failure(path, status);
	}
	if (kind != ENTRY_FILE || need != SYSFS_NEEDS_CONTENT ||
	    snapshot_tree_has_content(copier.tree, real))
		return;
	if (treatment_of(path) == DO_NOT_ASK ||
	    (copier.rtnl_is_held && snapshot_source_takes_rtnl(&copier.source, real)))
		save_failure(path, real, -ETIMEDOUT);
	else
		copy_content(path, real);
}

/* Without "." and needless slashes, as the rules and the messages have it. */
static void tidy(char out[PATH_MAX], const char *path)
{
	size_t end = 0;

	for (size_t length; path[0]; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		if (length == 0 || (length == 1 && path[0] == '.'))
			continue;
		if (end)
			out[end++] = '/';
		memcpy(out + end, path, length);
		end += length;
	}
	out[end] = '\0';
}

/* It is also called for our own looks at the source, with the lock held; those are not below. */
static void supply(const char *wanted, enum sysfs_need need)
{
	char path[PATH_MAX];

	if (wanted[0] == '/')
		wanted = below(wanted, copier.tree_path);
	if (!wanted)
		return;
	tidy(path, wanted);
	pthread_mutex_lock(&copier.lock);
	if (copier.tree && !copier.tree->error)
		copy(path, need);
	pthread_mutex_unlock(&copier.lock);
}

void copier_start(const struct snapshot_source *source, struct snapshot_tree *tree)
{
	text_copy(copier.tree_path, sizeof(copier.tree_path), tree->path);
	copier.source = *source;
	copier.tree = tree;
	sysfs_set_supplier(supply);
}

bool copier_stop_waiting(void)
{
	const struct pending_read *pending;
	bool any = false;

	pthread_mutex_lock(&copier.lock);
	LIST_FOREACH(pending, &copier.pending, link) {
		any |= !snapshot_tree_has_content(copier.tree, pending->real);
		copier.rtnl_is_held |= snapshot_source_takes_rtnl(&copier.source, pending->real);
		save_failure(pending->path, pending->real, -ETIMEDOUT);
	}
	pthread_mutex_unlock(&copier.lock);
	return any;
}

void copier_add(const char *directory, const char *folder, const char *name, const char *text)
{
	char path[PATH_MAX], real[PATH_MAX];
	size_t end;

	/* A driver chooses the names of its counters. */
	text_format(path, sizeof(path), "%s/%s/%s", directory, folder, name);
	pthread_mutex_lock(&copier.lock);
	if (!name[0] || name[0] == '.' || strchr(name, '/') || strlen(name) > NAME_MAX) {
		note_failure(path, -EILSEQ);
	} else if (copy_entry(path, real) < 0 && copy_entry(directory, real) == ENTRY_DIRECTORY) {
		end = strlen(real);
		text_format(real + end, sizeof(real) - end, "%s%s/%s", folder[0] ? "/" : "", folder,
			    name);
		snapshot_tree_add_file(copier.tree, real, text, strlen(text));
	}
	pthread_mutex_unlock(&copier.lock);
}

struct copy_outcome copier_stop(void)
{
	struct copy_outcome outcome;

	pthread_mutex_lock(&copier.lock);
	copier.tree = NULL;
	while (copier.rule_count)
		free(copier.rules[--copier.rule_count].path);
	free(copier.rules);
	outcome = copier.outcome;
	pthread_mutex_unlock(&copier.lock);
	return outcome;
}

void copy_outcome_release(struct copy_outcome *outcome)
{
	while (outcome->failure_count)
		free(outcome->failures[--outcome->failure_count].path);
	free(outcome->failures);
}
