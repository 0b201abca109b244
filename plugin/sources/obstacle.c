/* SPDX-License-Identifier: MIT */
#include "obstacle.h"

bool obstacle_update(struct obstacle *obstacle, struct visit *visit, enum group group,
		     const char *text)
{
	bool worth_saying =
		text != obstacle->text && visit->context->options->groups_named & GROUP_BIT(group);

	if (worth_saying && text)
		report_log(visit, SEVERITY_WARNING, "%s cannot be collected: %s",
			   group_names[group], text);
	else if (worth_saying)
		report_log(visit, SEVERITY_OKAY, "%s can be collected now", group_names[group]);
	obstacle->text = text;
	return !text;
}
