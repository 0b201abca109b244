/* SPDX-License-Identifier: MIT */
/*
 * A first reading, the session's, finds the selected devices and what only netlink and MADs give.
 * A second collector then reads the new tree, which the copier fills as it goes.
 */
#include "snapshot.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "port_group.h"
#include "process.h"
#include "snapshot_answers.h"
#include "snapshot_summary.h"
#include "terminal.h"

/* A file that does not answer hides those that are read after it, until the next pass. */
#define MAX_PASSES 4

static int add_to_fingerprint(void *arg, const char *name, uint64_t inode)
{
	uint64_t *fingerprint = arg;

	for (; *name; name++)
		inode = inode * 257 + (unsigned char)*name;
	*fingerprint += inode * inode;
	return 0;
}

/* It changes when a device comes, goes or is renamed. */
static uint64_t fingerprint_devices(const struct snapshot_source *source)
{
	struct sysfs_dir dir = sysfs_dir_under(source->root, DEVICE_CLASS);
	uint64_t fingerprint = 0;

	sysfs_list(&dir, add_to_fingerprint, &fingerprint);
	return fingerprint;
}

static void spare_stuck_device(const struct stored_subject *stored)
{
	static const char *const served_by_driver[] = { "ports", "hw_counters" };
	char path[PATH_MAX];

	for (size_t i = 0; stored->stuck && i < ARRAY_SIZE(served_by_driver); i++) {
		text_format(path, sizeof(path), DEVICE_CLASS "/%s/%s",
			    stored->subject.device->kernel, served_by_driver[i]);
		copier_do_not_ask(path);
	}
}

static int choose_device(void *arg, const char *name, uint64_t inode)
{
	const struct sample_store *store = arg;
	char path[PATH_MAX];

	(void)inode;
	for_each_subject(stored, store) {
		if (stored->present && strcmp(stored->subject.device->kernel, name) == 0) {
			spare_stuck_device(stored);
			return 0;
		}
	}
	text_format(path, sizeof(path), DEVICE_CLASS "/%s", name);
	copier_leave_out(path);
	return 0;
}

/* The user's ports, and of those all that any option could want. On a saved tree no group acts. */
static struct options *options_for_everything(const struct options *given, const char *root,
					      struct error *error)
{
	struct options *options = options_new(&given->table, error);

	if (!options)
		return NULL;
	for (size_t i = 0; i < options->table.count; i++)
		options->groups |= GROUP_BIT(i);
	options->virtual_functions = VF_ALL;
	options->naming = NAMING_BOTH;
	port_read_for_judging(options);
	options->device_naming = given->device_naming;
	options->ports.inverted = given->ports.inverted;
	free(options->sysfs_root);
	options->sysfs_root = text_duplicate(root);
	error_set(error, "out of memory");
	for (size_t i = 0; i < given->ports.count; i++)
		selection_add(&options->ports, given->ports.matchers[i].text, error);
	if (options->sysfs_root && options->ports.count == given->ports.count)
		return options;
	options_free(options);
	return NULL;
}

static int read_new_tree(struct session *session, const struct command *command, const char *root,
			 struct error *error)
{
	struct options *options = options_for_everything(session->options, root, error);
	static const struct profile no_profile;
	struct session pass;
	int status;

	if (!options)
		return -ENOMEM;
	if (session_open(&pass, options, &no_profile, command->interval_ns, command->timeout_ns,
			 error))
		return -ENOMEM;
	status = session_read(&pass, error);
	for_each_subject(stored, &pass.store)
		spare_stuck_device(stored);
	session->may_be_stuck |= !session_close(&pass, false);
	return status;
}

static int copy_everything(struct session *session, const struct command *command,
			   const struct snapshot_source *source, const char *root,
			   struct error *error)
{
	struct sysfs_dir devices = sysfs_dir_under(source->root, DEVICE_CLASS);
	int status = sysfs_list(&devices, choose_device, &session->store);

	if (status)
		return error_set(error, "cannot list %.300s/" DEVICE_CLASS ": %s", source->root,
				 errno_text(status));
	if (source->is_live)
		snapshot_add_answers(session);
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		if (read_new_tree(session, command, root, error))
			return -EINVAL;
		if (!copier_stop_waiting())
			return 0;
	}
	return error_set(
		error,
		"more and more files do not answer; try a longer --timeout, or fewer devices with --port");
}

static int read_source(struct session *session, struct error *error)
{
	const struct options *options = session->options;
	int status = session_read(session, error);
	uint64_t devices;

	for (size_t i = 0; i < session->notice_count; i++)
		if (!session->notices[i].family)
			complain("%s", session->notices[i].text);
	if (status)
		return status;
	if (!store_count_devices(&session->store, &devices))
		return error_set(error, "the RDMA devices cannot be listed");
	if (!devices)
		return error_set(error, "no %sRDMA device in %.300s/" DEVICE_CLASS,
				 options->ports.count ? "selected " : "", options->sysfs_root);
	return 0;
}

static bool is_inside(const char *path, const char *root)
{
	size_t length;

	saved_tree_part(root, &length);
	return strncmp(path, root, length) == 0 && (path[length] == '/' || !path[length]);
}

static int finish(struct snapshot_tree *tree, const struct snapshot_summary *summary,
		  struct error *error)
{
	struct output readme;
	const char *text;
	int status = output_open(&readme);

	if (status == 0) {
		snapshot_print_readme(readme.stream, summary);
		text = output_text(&readme);
		status =
			text && !allocation_failures() ? snapshot_tree_finish(tree, text) : -ENOMEM;
		output_discard(&readme);
	}
	return status ? error_set(error, "cannot write to %.300s: %s", tree->path,
				  errno_text(status))
		      : 0;
}

static int save(struct session *session, const struct command *command, struct snapshot_tree *tree,
		struct snapshot_summary *summary, struct error *error)
{
	struct snapshot_source source = { .is_live = summary->is_of_live_host };
	uint64_t fingerprint;
	int status;

	text_copy(source.root, sizeof(source.root), session->options->sysfs_root);
	if (is_inside(tree->path, source.root))
		return error_set(error, "%.300s is inside the tree that is to be saved",
				 tree->path);
	fingerprint = fingerprint_devices(&source);
	if (read_source(session, error))
		return -EINVAL;
	copier_start(&source, tree);
	status = copy_everything(session, command, &source, tree->path, error);
	summary->outcome = copier_stop();
	summary->file_count = tree->file_count;
	if (status)
		return status;
	if (fingerprint_devices(&source) != fingerprint)
		return error_set(error, "a device came, went or was renamed meanwhile; try again");
	if (process_is_ending())
		return error_set(error, "it was interrupted");
	return finish(tree, summary, error);
}

int snapshot_run(struct session *session, const struct command *command)
{
	struct snapshot_summary summary = {
		.session = session,
		.directory = command->operands[0],
		.is_of_live_host = sysfs_is_mounted_at(session->options->sysfs_root),
	};
	struct snapshot_tree tree;
	struct error error;
	int status;

	if (snapshot_tree_create(&tree, summary.directory, &error)) {
		complain("%s", error.text);
		return EXIT_FAILURE;
	}
	status = save(session, command, &tree, &summary, &error);
	if (status) {
		snapshot_tree_discard(&tree);
		complain("nothing was saved: %s", error.text);
	} else {
		snapshot_tree_keep(&tree);
		status = snapshot_tell_user(&summary);
	}
	copy_outcome_release(&summary.outcome);
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
