/* SPDX-License-Identifier: MIT */
/*
 * The core without a host, so that its own memory can be told from collectd's. For each line of
 * input it runs that many cycles back to back, then prints its devices, samples and heap bytes.
 */
#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector.h"
#include "groups.h"

struct totals {
	uint64_t samples;
	uint64_t devices;
};

static void count_sample(void *host, const struct sample *sample, const struct sample_time *time)
{
	struct totals *totals = host;

	(void)time;
	totals->samples++;
	if (sample->metric.family == &self_families[SELF_DEVICES])
		totals->devices = sample->value.integer;
}

int main(void)
{
	struct totals totals = { 0 };
	const struct sink sink = { .sample = count_sample, .host = &totals };
	struct error error;
	struct options *options = options_new(&builtin_groups, &error);
	struct collector *collector =
		options ? collector_new(options, 10 * NS_PER_SECOND, NS_PER_MINUTE) : NULL;
	char line[32];

	if (!collector)
		return 1;
	while (fgets(line, sizeof(line), stdin)) {
		for (long cycles = strtol(line, NULL, 10); cycles > 0; cycles--) {
			collector_read_devices(collector, &sink);
			collector_read_host(collector, &sink);
		}
		printf("%" PRIu64 " %" PRIu64 " %zu\n", totals.devices, totals.samples,
		       mallinfo2().uordblks);
		fflush(stdout);
	}
	collector_free(collector, &sink);
	return 0;
}
