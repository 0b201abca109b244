/* SPDX-License-Identifier: MIT */
/* The input is a command line of NUL-separated words, and each word a name to print and explain. */
#include <stdlib.h>
#include <string.h>

#include "collector.h"
#include "quoting.h"
#include "rdmastat/command.h"
#include "rdmastat/spellings.h"

#define MAX_WORDS 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_quoting(const char *word)
{
	static const struct quoting quoting = { ", =", "\\", false };
	char *quoted, *printable;
	size_t size;
	FILE *out = open_memstream(&quoted, &size);

	if (!out)
		abort();
	print_quoted(out, word, &quoting);
	fclose(out);
	printable = strdup(quoted);
	if (!printable)
		abort();
	text_make_printable(printable);
	if (strcmp(printable, quoted) != 0 || size < strlen(word))
		abort();
	free(printable);
	free(quoted);
}

static const struct family family = { .name = "{a}_{b}_x{c}", .labels = LABELS("a", "b", "c") };

static void read_as_a_name(const char *word)
{
	struct known_series known = { &self_group,
				      &(struct family_entry){ .metric.family = &family }, false };
	struct wanted_name wanted;

	for (unsigned int i = 0; wanted_name_read(&wanted, word, i); i++) {
		struct label_values *labels;

		wanted_name_matches(&wanted, &known, &labels);
		free(labels);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = calloc(1, size + 1), *words[MAX_WORDS + 1] = { "rdmastat" };
	struct command command;
	struct error error;
	int count = 1;

	if (!text)
		abort();
	memcpy(text, data, size);
	for (char *word = text; word < text + size && count < MAX_WORDS; word += strlen(word) + 1) {
		check_quoting(word);
		read_as_a_name(word);
		/* These would open whatever file the input names. */
		if (!strstr(word, "--catalog") && !strstr(word, "--profile") &&
		    !strstr(word, "--sysfs-root"))
			words[count++] = word;
	}
	command_parse(&command, count, words, &error);
	command_release(&command);
	free(text);
	return 0;
}
