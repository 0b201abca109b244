/* SPDX-License-Identifier: MIT */
#include "series_names.h"

#include <string.h>

#include "names.h"

void flat_instance(char instance[FLAT_NAME_SIZE], const struct subject *subject)
{
	switch (subject->scope) {
	case SCOPE_PORT:
		text_format(instance, FLAT_NAME_SIZE, "%s-port%u", subject->device->safe,
			    subject->port);
		break;
	case SCOPE_DEVICE:
		text_copy(instance, FLAT_NAME_SIZE, subject->device->safe);
		break;
	case SCOPE_JOB:
		text_format(instance, FLAT_NAME_SIZE, "job-%s%s%s", subject->job_kind,
			    subject->safe_name[0] ? "-" : "", subject->safe_name);
		break;
	case SCOPE_HOST:
		text_format(instance, FLAT_NAME_SIZE, "host-%s", subject->safe_name);
		break;
	case SCOPE_SWITCH:
		text_format(instance, FLAT_NAME_SIZE, "fabric-%s", subject->safe_name);
		break;
	case SCOPE_SWITCH_PORT:
		text_format(instance, FLAT_NAME_SIZE, "fabric-%s-port%u", subject->safe_name,
			    subject->port);
		break;
	}
}

void flat_instance_of(char instance[FLAT_NAME_SIZE], const struct subject *subject,
		      struct metric metric)
{
	const char *member = metric_member(metric);
	size_t used;

	flat_instance(instance, subject);
	if (!member[0])
		return;
	used = strlen(instance);
	instance[used++] = '-';
	name_reduce(instance + used, FLAT_NAME_SIZE - used, member, false);
}

struct subject_title subject_title(const struct subject *subject)
{
	struct subject_title title;

	if (subject->scope == SCOPE_PORT)
		text_format(title.text, sizeof(title.text), "%s:%u", subject->device->shown,
			    subject->port);
	else if (subject->scope == SCOPE_DEVICE)
		text_copy(title.text, sizeof(title.text), subject->device->shown);
	else if (subject->scope == SCOPE_JOB)
		text_format(title.text, sizeof(title.text), "job %s%s%s", subject->job_kind,
			    subject->job_id[0] ? " " : "", subject->job_id);
	else if (subject->scope == SCOPE_SWITCH)
		text_copy(title.text, sizeof(title.text), subject->node_name);
	else if (subject->scope == SCOPE_SWITCH_PORT)
		text_format(title.text, sizeof(title.text), "%s port %u", subject->node_name,
			    subject->port);
	else
		flat_instance(title.text, subject);
	text_make_printable(title.text);
	return title;
}
