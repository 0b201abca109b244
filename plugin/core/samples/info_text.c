/* SPDX-License-Identifier: MIT */
/* Facts that are text, kept from one reading to the next. */
#include "source.h"

#include <stdlib.h>
#include <string.h>

void info_text_set(struct info_text *info, const struct visit *visit, const struct family *family,
		   const char *const values[])
{
	bool is_same = info->labels;

	for (size_t i = 0; is_same && family->labels[i]; i++)
		is_same = strcmp(info->labels->values[i], values[i]) == 0;
	if (is_same)
		return;
	info_text_clear(info);
	info->labels = label_values_new(family, values);
	info->selected =
		info->labels && options_select_metric(visit->context->options,
						      (struct metric){ family, info->labels });
}

void info_text_publish(const struct info_text *info, struct visit *visit,
		       const struct family *family)
{
	if (info->selected)
		visit_sample(visit, visit_subject(visit), (struct metric){ family, info->labels },
			     (union value){ 1 });
}

void info_text_clear(struct info_text *info)
{
	free(info->labels);
	*info = (struct info_text){ 0 };
}
