/* SPDX-License-Identifier: MIT */
#include "counter_files.h"

#include <errno.h>
#include <string.h>

#define VALUE_TEXT_SIZE 64

static const char *cause_of(int error)
{
	return error == -ENODATA || error == ERROR_NO_PMA ? "it does not hold a number"
							  : errno_text(error);
}

static int read_member(struct visit *visit, const struct file_group_reader *reader, size_t index,
		       const struct group_member *member)
{
	struct descriptor_budget *budget = &visit->context->file_budget;
	char text[VALUE_TEXT_SIZE] = "";
	uint64_t value = 0;
	int status = sysfs_file_read_text(&member->state->file, budget, &member->dir, member->name,
					  text, sizeof(text));

	visit_heard(visit);
	if (status == 0)
		status = strcmp(text, "N/A (no PMA)") == 0 ? ERROR_NO_PMA
							   : sysfs_parse_number(text, &value);
	if (status)
		sysfs_file_close(&member->state->file, budget);
	else
		reader->on_value(reader->arg, index, value);
	return status;
}

static bool means_absence(const struct file_group_reader *reader, int error)
{
	return reader->means_absence && reader->means_absence(reader->arg, error);
}

/* Tries one file, a different one each time, as any one may be broken for good. */
static int try_next(struct file_group *group, struct visit *visit,
		    const struct file_group_reader *reader, size_t *probed)
{
	for (size_t tried = 0; tried < reader->count; tried++) {
		struct group_member member;

		*probed = group->next_probe++ % reader->count;
		if (reader->member(reader->arg, *probed, &member))
			return read_member(visit, reader, *probed, &member);
	}
	return -ECANCELED;
}

/* Returns whether a group that had failed, or was absent, works now. */
static bool probe(struct file_group *group, struct visit *visit,
		  const struct file_group_reader *reader, size_t *probed)
{
	bool was_absent = group->absence.failures;
	int status;

	if (!fault_allows_try(was_absent ? &group->absence : &group->fault))
		return false;
	status = try_next(group, visit, reader, probed);
	if (status == -ECANCELED)
		return false;
	if (was_absent && means_absence(reader, status)) {
		fault_back_off(&group->absence);
		return false;
	}
	group->absence = (struct fault){ 0 };
	if (status)
		fault_raise(&group->fault, visit, "cannot read %s: %s", reader->label,
			    cause_of(status));
	else
		fault_clear(&group->fault, visit, "reading %s", reader->label);
	return status == 0;
}

/* Once it is clear that the group works, each file that failed answers for itself. */
static void blame_members(struct visit *visit, const struct file_group_reader *reader, bool alone)
{
	for (size_t i = 0; i < reader->count; i++) {
		struct group_member member;

		if (!reader->member(reader->arg, i, &member) || !member.state->error)
			continue;
		if (alone)
			fault_raise(&member.state->fault, visit, "cannot read %s/%s: %s",
				    member.dir.name, member.name, cause_of(member.state->error));
		member.state->error = 0;
	}
}

static bool still_works(struct visit *visit, const struct file_group_reader *reader, size_t index)
{
	struct group_member member;

	return reader->member(reader->arg, index, &member) &&
	       read_member(visit, reader, index, &member) == 0;
}

void file_group_read(struct file_group *group, struct visit *visit,
		     const struct file_group_reader *reader)
{
	size_t probed = SIZE_MAX, last_good = SIZE_MAX, last_bad = 0, failed = 0;
	bool works = group->fault.failures || group->absence.failures, all_absent = true;
	int error = 0;

	if (works && !probe(group, visit, reader, &probed))
		return;
	for (size_t i = 0; i < reader->count; i++) {
		struct group_member member;

		if (i == probed || !reader->member(reader->arg, i, &member) ||
		    !fault_allows_try(&member.state->fault))
			continue;
		member.state->error = read_member(visit, reader, i, &member);
		if (member.state->error) {
			error = member.state->error;
			all_absent &= means_absence(reader, error);
			last_bad = i;
			failed++;
		} else {
			fault_clear(&member.state->fault, visit, "reading %s/%s", member.dir.name,
				    member.name);
			last_good = i;
			works = true;
		}
	}
	if (failed == 0)
		return;
	if (!works && all_absent) {
		blame_members(visit, reader, false);
		fault_back_off(&group->absence);
		return;
	}
	/* The whole group may have failed halfway through. */
	if (failed > 1 && last_good < last_bad)
		works = still_works(visit, reader, last_good);
	blame_members(visit, reader, works || failed == 1);
	if (!works && failed > 1)
		fault_raise(&group->fault, visit, "cannot read %s: %s", reader->label,
			    cause_of(error));
}

struct directory_walk {
	struct counter_files *files;
	struct counter_set *set;
	struct visit *visit;
	const struct counter_kind *kind;
	const char *name;
	bool (*wanted)(const struct visit *visit, const struct counter *counter);
};

static int add_file(void *arg, const char *name, uint64_t inode)
{
	struct directory_walk *walk = arg;
	struct counter *counter;

	(void)inode;
	/* The one file there that is a setting. */
	if (strcmp(name, "lifespan") == 0)
		return 0;
	counter = counter_set_get(walk->set, walk->visit, walk->kind, name);
	if (counter && !counter->has_file) {
		counter->has_file = true;
		walk->files->file_count++;
	}
	return 0;
}

size_t counter_files_list(struct counter_files *files, struct counter_set *set, struct visit *visit,
			  const struct counter_kind *kind, const char *name)
{
	struct directory_walk walk = { files, set, visit, kind, name, NULL };
	struct sysfs_dir dir = visit_dir(visit, name);
	int status;

	if (files->listed || !fault_allows_try(&files->absence) ||
	    !fault_allows_try(&files->list_fault))
		return files->file_count;
	status = sysfs_list(&dir, add_file, &walk);
	counter_set_settle(set, visit);
	if (status == -ENOENT)
		fault_back_off(&files->absence);
	else if (status)
		fault_raise(&files->list_fault, visit, "cannot list %s: %s", name,
			    errno_text(status));
	else
		fault_clear(&files->list_fault, visit, "listing %s", name);
	files->listed = status == 0;
	return files->file_count;
}

static bool describe_counter(void *arg, size_t index, struct group_member *member)
{
	struct directory_walk *walk = arg;
	struct counter *counter = walk->set->counters[index];

	*member = (struct group_member){ visit_dir(walk->visit, walk->name), counter->key,
					 &counter->file };
	return counter->has_file &&
	       (walk->wanted ? walk->wanted(walk->visit, counter) : counter->selected);
}

static void record_counter(void *arg, size_t index, uint64_t value)
{
	struct directory_walk *walk = arg;

	counter_record(walk->set->counters[index], value);
}

void counter_files_read(struct counter_files *files, struct counter_set *set, struct visit *visit,
			const char *name,
			bool (*wanted)(const struct visit *visit, const struct counter *counter))
{
	struct directory_walk walk = { files, set, visit, NULL, name, wanted };
	struct file_group_reader reader = { name,	    set->count, describe_counter,
					    record_counter, &walk,	NULL };

	file_group_read(&files->group, visit, &reader);
}
