/* SPDX-License-Identifier: MIT */
#include "pma_files.h"

#include <string.h>

#define TRAFFIC_FIELDS (PMA_BIT(PMA_SYMBOL_ERROR) - 1)

static int note_file(void *arg, const char *name, uint64_t inode)
{
	struct pma_files *files = arg;

	(void)inode;
	for (size_t i = 0; i < PMA_FIELD_COUNT; i++) {
		if (strcmp(name, pma_fields[i].name) == 0)
			files->in_counters |= PMA_BIT(i);
		if (pma_fields[i].ext_name && strcmp(name, pma_fields[i].ext_name) == 0)
			files->in_counters_ext |= PMA_BIT(i);
	}
	return 0;
}

static bool find_files(struct pma_files *files, const struct visit *visit)
{
	struct sysfs_dir counters = visit_dir(visit, "counters");
	struct sysfs_dir counters_ext = visit_dir(visit, "counters_ext");

	if (files->in_counters || files->in_counters_ext)
		return true;
	if (!fault_allows_try(&files->absence))
		return false;
	/* Most Ethernet adapters have neither, and sysfs hides both from other namespaces. */
	sysfs_list(&counters, note_file, files);
	sysfs_list(&counters_ext, note_file, files);
	fault_back_off(&files->absence);
	return files->in_counters || files->in_counters_ext;
}

struct pass {
	struct pma_files *files;
	const struct visit *visit;
	struct pma_reading *reading;
	uint32_t fields;
	/* Those of @fields that count as the wide register. */
	uint32_t wide;
	bool is_ext;
	/* Whether any of @fields has ever been read, from here or by MAD. */
	bool has_answered;
};

static bool describe_file(void *arg, size_t field, struct group_member *member)
{
	struct pass *pass = arg;

	if (!(pass->fields & PMA_BIT(field)))
		return false;
	if (pass->is_ext)
		*member = (struct group_member){ visit_dir(pass->visit, "counters_ext"),
						 pma_fields[field].ext_name,
						 &pass->files->ext_files[field] };
	else
		*member =
			(struct group_member){ visit_dir(pass->visit, "counters"),
					       pma_fields[field].name, &pass->files->files[field] };
	return true;
}

static void store_value(void *arg, size_t field, uint64_t value)
{
	struct pass *pass = arg;
	struct pma_reading *reading = pass->reading;

	if (pass->wide & PMA_BIT(field)) {
		reading->wide[field] = value;
		reading->has_wide |= PMA_BIT(field);
	} else {
		reading->narrow[field] = value;
		reading->has_narrow |= PMA_BIT(field);
	}
}

/* The kernel makes the files for any driver that takes MADs, and some then answer none. */
static bool means_no_pma(void *arg, int error)
{
	const struct pass *pass = arg;
	const struct visit *visit = pass->visit;

	if (pass->has_answered)
		return false;
	return error == ERROR_NO_PMA ||
	       (error == -EINVAL && visit->port->status.link_layer != LINK_INFINIBAND &&
		!visit->device->traits.has_pma);
}

bool pma_files_read(struct pma_files *files, struct visit *visit, struct pma_file_wishes wishes,
		    struct pma_reading *reading)
{
	static const char *const labels[ARRAY_SIZE(files->groups)] = {
		"the error counters in counters/", "the traffic counters in counters/",
		"counters_ext/"
	};
	bool any_absent = false, any_present = false;
	uint32_t plain, ext, wide;

	if (!find_files(files, visit))
		return false;
	plain = files->in_counters & wishes.fields;
	ext = files->in_counters_ext & wishes.fields;
	/* The kernel makes the unicast files only for a port with 64-bit traffic counters. */
	wide = files->in_counters & PMA_BIT(PMA_UNICAST_RCV) ? TRAFFIC_FIELDS : wishes.known_wide;
	wide &= TRAFFIC_FIELDS & ~ext;

	const struct pass passes[ARRAY_SIZE(files->groups)] = {
		{ files, visit, reading, plain & ~TRAFFIC_FIELDS, 0, false, false },
		{ files, visit, reading, plain & TRAFFIC_FIELDS, wide, false, false },
		{ files, visit, reading, ext, ext, true, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(passes); i++) {
		struct pass pass = passes[i];
		struct file_group *group = &files->groups[i];
		struct file_group_reader reader = { labels[i],	 PMA_FIELD_COUNT, describe_file,
						    store_value, &pass,		  means_no_pma };

		if (!pass.fields)
			continue;
		pass.has_answered = pass.fields & wishes.ever_read;
		/* An agent may answer only once its link is up. */
		if (visit->port->changed)
			group->absence.pause = 0;
		file_group_read(group, visit, &reader);
		any_absent |= group->absence.failures > 0;
		any_present |= group->absence.failures == 0;
	}
	/* A narrow twin is no stand-in for a wide file that failed: it may be stuck. */
	reading->has_narrow &= ~ext | reading->has_wide;
	return any_present || !any_absent;
}

void pma_files_close(struct pma_files *files, struct visit *visit)
{
	for (size_t i = 0; i < PMA_FIELD_COUNT; i++) {
		sysfs_file_close(&files->files[i].file, &visit->context->file_budget);
		sysfs_file_close(&files->ext_files[i].file, &visit->context->file_budget);
	}
}
