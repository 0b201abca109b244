/* SPDX-License-Identifier: MIT */
/* The input is a command line of NUL-separated words, and each word a name to be printed. */
#include <stdlib.h>
#include <string.h>

#include "rdmastat/command.h"
#include "rdmastat/text.h"

#define MAX_WORDS 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
struct catalog *__real_catalog_new(struct error *error);
struct catalog *__wrap_catalog_new(struct error *error);
void __wrap_catalog_free(struct catalog *catalog);

/* One catalog serves every run: parsing it would take nearly all the time. */
struct catalog *__wrap_catalog_new(struct error *error)
{
	static struct catalog *shared;

	if (!shared)
		shared = __real_catalog_new(error);
	return shared;
}

void __wrap_catalog_free(struct catalog *catalog)
{
	(void)catalog;
}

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
		/* These would open whatever file the input names. */
		if (!strstr(word, "--catalog") && !strstr(word, "--sysfs-root"))
			words[count++] = word;
	}
	command_parse(&command, count, words, &error);
	command_release(&command);
	free(text);
	return 0;
}
