/* SPDX-License-Identifier: MIT */
#include "quantities.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SECOND_MS 1000.0
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define LEAST_RATE 1e8
#define MOST_RATE 1e14

struct unit_spellings {
	double worth;
	/* Up to a NULL. */
	const char *words[10];
};

static const struct unit_spellings rate_units[] = {
	{ 1e9, { "", "G", "Gb", "Gb/s", "Gb/sec", "Gbps", "Gbit", "Gbit/s", "GbE" } },
	{ 1e12, { "T", "Tb", "Tb/s", "Tb/sec", "Tbps", "Tbit", "Tbit/s" } },
	{ 1e6, { "M", "Mb", "Mb/s", "Mb/sec", "Mbps", "Mbit", "Mbit/s" } },
};

static const struct unit_spellings time_units[] = {
	{ SECOND_MS, { "", "s", "sec", "secs", "second", "seconds" } },
	{ MINUTE_MS, { "m", "min", "mins", "minute", "minutes" } },
	{ HOUR_MS, { "h", "hr", "hrs", "hour", "hours" } },
	{ DAY_MS, { "d", "day", "days" } },
};

/* 0 if it is no number with one of these units. */
static double read_quantity(const char *text, const struct unit_spellings units[], size_t count)
{
	char *unit;
	double number = strtod(text, &unit);

	if (unit == text)
		return 0;
	unit += strspn(unit, " ");
	for (size_t i = 0; i < count; i++)
		for (const char *const *word = units[i].words; *word; word++)
			if (strcasecmp(unit, *word) == 0)
				return number * units[i].worth;
	return 0;
}

int rate_parse(const char *text, uint64_t *bits_per_second, struct error *error)
{
	const char *remark = strstr(text, " (");
	char bare[64];
	double rate;

	/* Sysfs writes "400 Gb/sec (4X NDR)". */
	text_copy(bare, remark ? MIN_OF((size_t)(remark - text) + 1, sizeof(bare)) : sizeof(bare),
		  text);
	rate = read_quantity(bare, rate_units, ARRAY_SIZE(rate_units));

	if (!(rate >= LEAST_RATE && rate <= MOST_RATE))
		return error_set(error, "\"%.100s\" is not a rate from 0.1G to 100T, such as 400G",
				 text);
	/* To whole megabits, which is all that any driver tells. */
	*bits_per_second = (uint64_t)((rate + 5e5) / 1e6) * 1000000;
	return 0;
}

int duration_parse(const char *text, int64_t most_ms, int64_t *ms, struct error *error)
{
	double span = read_quantity(text, time_units, ARRAY_SIZE(time_units));

	if (!(span >= SECOND_MS && span <= (double)most_ms))
		return error_set(error,
				 "\"%.100s\" is not a time from 1 s to %s, such as 10m or 1h", text,
				 duration_text(most_ms).text);
	*ms = (int64_t)span;
	return 0;
}

struct duration_text duration_text(int64_t ms)
{
	static const struct {
		double from;
		double worth;
		const char *word;
	} steps[] = {
		{ 2 * DAY_MS, DAY_MS, "days" },
		{ 99.5 * MINUTE_MS, HOUR_MS, "h" },
		{ 99.5 * SECOND_MS, MINUTE_MS, "min" },
		{ 0, SECOND_MS, "s" },
	};
	struct duration_text duration;
	size_t step = 0;
	double number;

	while (step + 1 < ARRAY_SIZE(steps) && (double)ms < steps[step].from)
		step++;
	number = (double)ms / steps[step].worth;
	text_format(duration.text, sizeof(duration.text), number < 10 ? "%.2g %s" : "%.0f %s",
		    number, steps[step].word);
	return duration;
}

struct duration_text span_text(int64_t ms)
{
	return ms == (int64_t)HOUR_MS ? (struct duration_text){ "hour" } : duration_text(ms);
}
