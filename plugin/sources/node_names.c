/* SPDX-License-Identifier: MIT */
#include "node_names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "config_text.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct node_name {
	uint64_t guid;
	const char *name;
};

/* The diagnostics would read a GUID that lacks its 0x as octal, and so name some other node. */
static int parse_guid(const char *word, size_t length, uint64_t *guid, struct error *cause)
{
	char *end;

	errno = 0;
	*guid = strtoull(word, &end, 0);
	if (errno || end != word + length || word[0] < '0' || word[0] > '9' ||
	    (word[0] == '0' && word[1] != 'x' && word[1] != 'X'))
		return error_set(cause, "\"%.*s\" is not a GUID such as 0x0002c90300a1b2c0",
				 (int)MIN_OF(length, 40), word);
	return 0;
}

/* Cuts the name out of what follows the GUID. It may be empty. */
static int parse_name(char *rest, const char **name, struct error *cause)
{
	bool is_quoted = *rest == '"';
	char *start = rest + is_quoted, *end = start + strcspn(start, is_quoted ? "\"" : "\"#");

	if (is_quoted && !*end)
		return error_set(cause, "the name has no closing quote");
	while (end > start && strchr(BLANKS, end[-1]))
		end--;
	*end = '\0';
	start += strspn(start, BLANKS);
	if (end - start >= NODE_NAME_SIZE)
		return error_set(cause, "the name is longer than the limit of %d bytes",
				 NODE_NAME_SIZE - 1);
	text_make_printable(start);
	*name = start;
	return 0;
}

static int add_line(struct node_names *names, size_t *capacity, char *line, struct error *cause)
{
	char *word = line + strspn(line, BLANKS);
	size_t length = strcspn(word, BLANKS "#");
	struct node_name entry = { .name = "" }, *entries;

	if (length == 0)
		return 0;
	if (parse_guid(word, length, &entry.guid, cause) ||
	    parse_name(word + length + strspn(word + length, BLANKS), &entry.name, cause))
		return -EINVAL;
	if (!entry.name[0])
		return 0;
	entries = array_reserve(names->entries, capacity, names->count + 1, sizeof(*entries));
	if (!entries)
		return error_set(cause, "out of memory");
	names->entries = entries;
	entries[names->count++] = entry;
	return 0;
}

static int add_lines(struct node_names *names, const char *origin, struct error *error)
{
	size_t capacity = 0, number = 1;
	char *line = names->text;
	struct error cause;

	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	for (char *next; *line; line = next, number++) {
		char *end = line + strcspn(line, "\r\n");

		next = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
		*end = '\0';
		if (add_line(names, &capacity, line, &cause)) {
			text_make_printable(cause.text);
			return error_set(error, "%s, line %zu: %s", origin, number, cause.text);
		}
	}
	return 0;
}

static int compare_guids(const void *first, const void *second)
{
	const struct node_name *a = first, *b = second;

	return (a->guid > b->guid) - (a->guid < b->guid);
}

static int compare_entries(const void *first, const void *second)
{
	const struct node_name *a = first, *b = second;
	int order = compare_guids(a, b);

	return order ? order : (a->name > b->name) - (a->name < b->name);
}

/* A GUID's first line wins. */
static void sort_entries(struct node_names *names)
{
	size_t kept = 0;

	if (names->count)
		qsort(names->entries, names->count, sizeof(*names->entries), compare_entries);
	for (size_t i = 0; i < names->count; i++)
		if (kept == 0 || names->entries[kept - 1].guid != names->entries[i].guid)
			names->entries[kept++] = names->entries[i];
	names->count = kept;
}

int node_names_parse(struct node_names *names, const char *text, const char *origin,
		     struct error *error)
{
	struct node_names parsed = { .text = text_duplicate(text) };

	if (!parsed.text)
		return error_set(error, "%s: out of memory", origin);
	if (add_lines(&parsed, origin, error)) {
		node_names_release(&parsed);
		return -EINVAL;
	}
	sort_entries(&parsed);
	node_names_release(names);
	*names = parsed;
	return 0;
}

void node_names_release(struct node_names *names)
{
	free(names->entries);
	free(names->text);
	*names = (struct node_names){ 0 };
}

const char *node_names_find(const struct node_names *names, uint64_t guid, const char *otherwise)
{
	const struct node_name *found =
		names->count ? bsearch(&(struct node_name){ .guid = guid }, names->entries,
				       names->count, sizeof(*names->entries), compare_guids)
			     : NULL;

	return found ? found->name : otherwise;
}

int node_names_set_file(void *settings, const char *const values[], struct error *error)
{
	char *text = config_file_read_up_to(values[0], MAX_NODE_MAP_BYTES, error);
	int status = text ? node_names_parse(settings, text, values[0], error) : -EINVAL;

	free(text);
	return status;
}

const struct node_names *node_names_of(const struct options *options)
{
	static const struct node_names none;

	for (size_t i = 0; i < options->count; i++)
		if (options->all[i].spec->set == node_names_set_file)
			return options->all[i].settings;
	return &none;
}
