/* SPDX-License-Identifier: MIT */
#include "suggestions.h"

#include <ctype.h>
#include <string.h>

#define FAR_AWAY 1000

/* Levenshtein's, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[COUNTER_NAME_SIZE], length = strlen(b);

	if (length >= ARRAY_SIZE(row))
		return FAR_AWAY;
	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t replaced =
				diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[i - 1]));

			diagonal = row[i];
			row[i] = MIN_OF(replaced, MIN_OF(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

/* Keeps the nearest: slips of the finger first, then names that contain the word. */
static void consider(struct suggestions *suggestions, const char *name)
{
	size_t distance = edit_distance(name, suggestions->wanted),
	       length = strlen(suggestions->wanted);
	size_t place = 0;

	if (distance > MIN_OF(length / 3, 3) &&
	    (length < 3 || !strcasestr(name, suggestions->wanted)))
		return;
	for (; place < suggestions->count && suggestions->nearest[place].distance <= distance;
	     place++)
		if (strcmp(suggestions->nearest[place].name, name) == 0)
			return;
	if (place == MAX_SUGGESTIONS)
		return;
	memmove(&suggestions->nearest[place + 1], &suggestions->nearest[place],
		(MAX_SUGGESTIONS - place - 1) * sizeof(suggestions->nearest[0]));
	text_copy(suggestions->nearest[place].name, sizeof(suggestions->nearest[place].name), name);
	suggestions->nearest[place].distance = distance;
	suggestions->count += suggestions->count < MAX_SUGGESTIONS;
}

void suggestions_consider(void *suggestions, const struct known_series *known)
{
	const struct family_entry *entry = known->entry;

	consider(suggestions,
		 entry->is_behind_family ? entry->other_names[0] : metric_name(entry->metric));
}
