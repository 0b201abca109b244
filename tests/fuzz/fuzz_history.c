/* SPDX-License-Identifier: MIT */
/* A state that is taken must be usable, and be taken again once it has been written. */
#include "fuzz.h"
#include "history.h"

static void count_all(const struct history *history)
{
	struct window_count count;

	for (size_t i = 0; i < history->count; i++)
		for (size_t n = 0; n < history->ports[i].count; n++)
			if (!history_count(history, &history->ports[i],
					   history->ports[i].counters[n].name, 5000, &count))
				abort();
}

static void write_and_read(const struct history *history)
{
	struct history again;
	struct error error;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out || history_print(history, out) || fclose(out) ||
	    history_parse(&again, text, &error) || again.count != history->count)
		abort();
	history_release(&again);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct history history;
	struct error error;

	if (history_parse(&history, text, &error) == 0) {
		count_all(&history);
		write_and_read(&history);
	}
	history_release(&history);
	free(text);
	return 0;
}
