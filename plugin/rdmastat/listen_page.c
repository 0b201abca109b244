/* SPDX-License-Identifier: MIT */
#include "listen_page.h"

#include <stdlib.h>
#include <string.h>

#include "output.h"

void page_template_release(struct page_template *template)
{
	free(template->text);
	free(template->values.all);
	*template = (struct page_template){ 0 };
}

static bool renew(struct page_template *template, const struct sample_store *store)
{
	struct output output;

	page_template_release(template);
	if (output_open(&output))
		return false;
	if (prometheus_print(output.stream, store, &template->values) == 0 &&
	    output_text(&output)) {
		template->text = output.text;
		template->size = output.size;
		template->layout = store->layout;
		output.text = NULL;
	}
	output_discard(&output);
	return template->text;
}

char *page_make(struct page_template *template, const struct sample_store *store, size_t *size)
{
	const struct prometheus_value *value;
	const char *line, *end;
	char *page, *next;

	if ((!template->text || template->layout != store->layout) && !renew(template, store))
		return NULL;
	page = next = malloc(template->size + template->values.count * PROMETHEUS_VALUE_SIZE);
	if (!page)
		return NULL;
	value = template->values.all;
	for (line = template->text; *line; line = end + 1) {
		const char *kept_end = end = strchr(line, '\n');

		while (*line != '#' && kept_end[-1] != ' ')
			kept_end--;
		next = mempcpy(next, line, (size_t)(kept_end - line));
		if (*line != '#')
			next += prometheus_value_write(next, value++);
		*next++ = '\n';
	}
	*size = (size_t)(next - page);
	return page;
}
