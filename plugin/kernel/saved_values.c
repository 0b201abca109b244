/* SPDX-License-Identifier: MIT */
#include "saved_values.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_SIZE ((size_t)4 << 20)

static void take_line(struct saved_values *saved, char *line)
{
	char *colon = strrchr(line, ':'), *number;

	if (!colon)
		return;
	*colon = '\0';
	line += strspn(line, " \t");
	number = colon + 1 + strspn(colon + 1, " \t");
	number[strcspn(number, " \t")] = '\0';
	if (strlen(line) > STATISTIC_NAME_SIZE ||
	    sysfs_parse_number(number, &saved->values[saved->count]))
		return;
	memcpy(saved->names[saved->count++].text, line, strlen(line));
}

int saved_values_parse(struct saved_values *saved, char *text)
{
	size_t colons = 1;
	char *rest;

	for (const char *at = strchr(text, ':'); at; at = strchr(at + 1, ':'))
		colons++;
	*saved = (struct saved_values){ .names = allocate(colons * sizeof(*saved->names)),
					.values = allocate(colons * sizeof(*saved->values)) };
	if (!saved->names || !saved->values)
		return -ENOMEM;
	for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
		take_line(saved, line);
	return 0;
}

int saved_values_read(struct saved_values *saved, const struct sysfs_dir *dir, const char *file)
{
	/* Only as much of it as the file fills becomes resident. */
	char *text = allocation_note(malloc(MAX_FILE_SIZE));
	int status = text ? sysfs_read_bytes(dir, file, text, MAX_FILE_SIZE) : -ENOMEM;

	*saved = (struct saved_values){ 0 };
	if (status == (int)MAX_FILE_SIZE)
		status = -EFBIG;
	if (status >= 0) {
		text[status] = '\0';
		status = saved_values_parse(saved, text);
	}
	free(text);
	return status;
}

void saved_values_release(struct saved_values *saved)
{
	free(saved->names);
	free(saved->values);
}

bool saved_values_find(const struct saved_values *saved, const char *name, uint64_t *value)
{
	for (size_t i = 0; i < saved->count; i++) {
		if (strncmp(saved->names[i].text, name, STATISTIC_NAME_SIZE) == 0) {
			*value = saved->values[i];
			return true;
		}
	}
	return false;
}
