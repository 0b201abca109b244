/* SPDX-License-Identifier: MIT */
#include "fuzz.h"
#include "sources/node_names.h"

static void check_name(const char *name)
{
	char clean[NODE_NAME_SIZE];

	if (!name[0] || !text_copy(clean, sizeof(clean), name))
		abort();
	text_make_printable(clean);
	if (strcmp(clean, name) != 0)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct node_names names = { 0 };
	struct error error;

	if (node_names_parse(&names, text, "fuzz", &error) &&
	    (names.count || !strstr(error.text, "fuzz, line ")))
		abort();
	/* Any number in the text may be one of its GUIDs. */
	for (const char *at = text; *at; at++)
		check_name(node_names_find(&names, strtoull(at, NULL, 0), "none"));
	node_names_release(&names);
	free(text);
	return 0;
}
