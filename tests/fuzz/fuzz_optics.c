/* SPDX-License-Identifier: MIT */
/* The input is a byte of choices and then a module's six areas; it is also read as a saved file. */
#include <errno.h>
#include <math.h>

#include "fuzz.h"
#include "sources/optics/ranges.h"
#include "sources/optics/saved_module.h"

enum {
	DRIVER_IS_ICE = 1,
	HAS_CARRIER = 2,
	IS_SWITCHED_OFF = 4,
	/* The other bits number the request that fails, if any. */
	FAILURE_SHIFT = 3,
};

struct fake_cage {
	uint8_t bytes[AREA_COUNT][AREA_SIZE];
	bool is_ice;
	unsigned int requests_to_failure;
};

static void require(bool condition)
{
	if (!condition)
		abort();
}

static bool overlaps(struct eeprom_range range, unsigned int first, unsigned int last)
{
	return range.offset <= last && range.offset + range.length > first;
}

static bool covers_flags(uint8_t identifier, struct eeprom_range range)
{
	if (standard_of(identifier) == &sff8636)
		return overlaps(range, 3, 21);
	if (standard_of(identifier) == &cmis)
		return overlaps(range, 8, 13) || (range.page == 0x11 && overlaps(range, 134, 153));
	return range.address == 0x51 && overlaps(range, 112, 117);
}

static int read_fake(void *arg, struct eeprom_range range, uint8_t *bytes)
{
	struct fake_cage *cage = arg;
	size_t area = range.address == 0x51 ? SECOND_ADDRESS : MIN_OF(range.page, PAGE_11H);
	uint8_t identifier = cage->bytes[PAGE_0][0];
	struct eeprom_range touched = range;

	/* The kernel's own conditions. */
	require(range.length && range.offset / 128 == (range.offset + range.length - 1) / 128);
	require(range.page == 0 || range.offset >= 128);
	/* That driver refuses CMIS modules before it reads. */
	if (cage->is_ice && standard_of(identifier) == &cmis)
		return -EINVAL;
	if (cage->is_ice)
		touched.length = (uint8_t)((range.length + 7) / 8 * 8);
	require(!covers_flags(identifier, touched));
	if (cage->requests_to_failure && --cage->requests_to_failure == 0)
		return -EIO;
	memcpy(bytes, cage->bytes[area] + range.offset, range.length);
	return 0;
}

static void check_monitor(const struct module_report *report, enum monitor monitor)
{
	const struct monitor_values *values = &report->monitors[monitor];

	require(values->lanes < LANE_BIT(monitor < FIRST_LANE_MONITOR ? 1 : MAX_LANES));
	for (size_t lane = 0; lane < MAX_LANES; lane++) {
		double value = values->values[lane];
		enum range_level level;

		if (!(values->lanes & LANE_BIT(lane)))
			continue;
		require(isfinite(value) && (value >= 0 || monitor == MONITOR_TEMPERATURE));
		if (ranges_judge(report, monitor, lane, &level) && level != IN_RANGE)
			require(level < IN_RANGE ? value < ranges_threshold(values, level)
						 : value > ranges_threshold(values, level));
	}
}

static void read_thrice(const struct cage *cage, struct link_state link)
{
	struct lane_history history = { 0 };
	struct module module = { 0 };

	for (int turn = 0; turn < 3; turn++) {
		struct module_report report;

		if (module_read(&module, cage))
			continue;
		report = module.report;
		for (const char *at = report.vendor; *at; at++)
			require(*at >= ' ' && *at <= '~');
		ranges_select(&report, link, &history);
		for (enum monitor monitor = 0; monitor < MONITOR_COUNT; monitor++)
			check_monitor(&report, monitor);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_cage fake = { 0 };
	struct link_state link;
	char *text;

	if (size == 0)
		return 0;
	link = (struct link_state){ data[0] & IS_SWITCHED_OFF, data[0] & HAS_CARRIER };
	fake.is_ice = data[0] & DRIVER_IS_ICE;
	fake.requests_to_failure = data[0] >> FAILURE_SHIFT;
	memcpy(fake.bytes, data + 1, MIN_OF(size - 1, sizeof(fake.bytes)));
	/* As the standard demands; on ice it is all that tells such a module from an SFP. */
	if (standard_of(fake.bytes[PAGE_0][0]) == &sff8636)
		fake.bytes[PAGE_0][128] = fake.bytes[PAGE_0][0];
	read_thrice(&(struct cage){ read_fake, &fake, fake.is_ice ? "ice" : "" }, link);

	text = fuzz_text(data, size);
	read_thrice(&(struct cage){ saved_module_read, text, "" }, link);
	free(text);
	return 0;
}
