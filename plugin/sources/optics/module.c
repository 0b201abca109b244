/* SPDX-License-Identifier: MIT */
#include "module.h"

#include <errno.h>
#include <string.h>

/* All that the standards agree is no latched flag. */
#define HEADER_LENGTH 3
#define UPPER_IDENTIFIER 128
#define ICE_BLOCK_SIZE 8
/* So many equal bytes in two areas are no chance. */
#define ECHO_LENGTH 40
/* A driver may log each failure. */
#define MAX_PAGE_FAILURES 3

static const struct eeprom_range areas[AREA_COUNT] = {
	[PAGE_0] = { .address = 0x50 },
	[PAGE_1] = { .address = 0x50, .page = 1 },
	[PAGE_2] = { .address = 0x50, .page = 2 },
	[PAGE_3] = { .address = 0x50, .page = 3 },
	[PAGE_11H] = { .address = 0x50, .page = 0x11 },
	[SECOND_ADDRESS] = { .address = 0x51 },
};

int live_cage_read(void *arg, struct eeprom_range range, uint8_t *bytes)
{
	const struct live_cage *cage = arg;

	return module_eeprom_read(cage->ethtool, cage->interface, range, bytes);
}

/*
 * ice reads eight bytes of the module however few it is asked for. It also takes the third byte of
 * any request for the module's "no pages" bit, and then gives zeros after the first eight.
 */
static bool reads_blocks(const struct cage *cage)
{
	return strcmp(cage->driver, "ice") == 0;
}

static int read_bytes(const struct cage *cage, struct span span, uint8_t *bytes)
{
	struct eeprom_range range = areas[span.area];
	unsigned int step = range.page && reads_blocks(cage) ? ICE_BLOCK_SIZE : span.length;
	int status = 0;

	for (unsigned int done = 0; status == 0 && done < span.length; done += step) {
		range.offset = (uint8_t)(span.offset + done);
		range.length = (uint8_t)MIN_OF(step, span.length - done);
		status = cage->read(cage->arg, range, bytes + done);
	}
	return status;
}

static int read_span(const struct cage *cage, struct span span, struct module_memory *memory)
{
	uint8_t *bytes = memory->bytes[span.area] + span.offset;
	int status = read_bytes(cage, span, bytes);

	/* A module without pages answers from page 0, and so does the kernel for ionic's SFPs. */
	if (status == 0 && span.area != PAGE_0 && span.length >= ECHO_LENGTH &&
	    memcmp(bytes, memory->bytes[PAGE_0] + span.offset, ECHO_LENGTH) == 0)
		return -EOPNOTSUPP;
	return status;
}

/* Drivers have no one word for an empty cage. */
static bool means_no_module(int error)
{
	return error == -EIO || error == -EREMOTEIO || error == -ENXIO || error == -EINVAL ||
	       error == -ENODATA || error == -EOPNOTSUPP;
}

static int read_header(const struct cage *cage, uint8_t header[HEADER_LENGTH])
{
	int status = 0;

	memset(header, 0, HEADER_LENGTH);
	/* There a block from byte 0 would take in flags, so the other two bytes are done without.
	 */
	if (reads_blocks(cage))
		status = read_bytes(cage, (struct span){ PAGE_0, UPPER_IDENTIFIER, 1, NULL },
				    header);
	if (status == 0 && standard_of(header[0]) != &sff8636)
		status = read_bytes(cage, (struct span){ PAGE_0, 0, HEADER_LENGTH, NULL }, header);
	return means_no_module(status) ? -NO_MODULE : status;
}

/* Only page 0 is a must: some drivers reach no other, and values are of use without thresholds. */
static int read_facts(struct module *module, const struct standard *standard,
		      const struct cage *cage)
{
	struct module_memory *memory = &module->memory;

	module->page_error = 0;
	for (const struct span *span = standard->facts; span->length; span++) {
		int status;

		if (span->applies && !span->applies(memory))
			continue;
		status = read_span(cage, *span, memory);
		if (status && span->area == PAGE_0)
			return status;
		memory->has[span->area] = status == 0;
		if (status && status != -EINVAL && status != -EOPNOTSUPP)
			module->page_error = status;
	}
	return 0;
}

static int read_values(struct module_memory *memory, const struct standard *standard,
		       const struct cage *cage)
{
	int status = 0;

	for (const struct span *span = standard->values; status == 0 && span->length; span++)
		if (!span->applies || span->applies(memory))
			status = read_span(cage, *span, memory);
	/* It has answered from its other pages, so this is no lack of support. */
	return status == -EOPNOTSUPP ? -EIO : status;
}

/* Last of all, so that it vouches for all that was read before. */
static int check_serial(const struct module_memory *memory, const struct standard *standard,
			const struct cage *cage)
{
	uint8_t serial[MODULE_TEXT_LENGTH];
	int status = read_bytes(
		cage, (struct span){ PAGE_0, standard->serial, sizeof(serial), NULL }, serial);

	if (status)
		return status;
	return memcmp(serial, memory->bytes[PAGE_0] + standard->serial, sizeof(serial)) ? -EAGAIN
											: 0;
}

/* Without a serial number, a swap would go unseen. */
static bool may_keep_facts(const struct module *module)
{
	return module->report.serial[0] && !module->report.is_starting &&
	       (!module->page_error || module->page_failures >= MAX_PAGE_FAILURES);
}

static int read_once(struct module *module, const struct cage *cage)
{
	struct module_memory *memory = &module->memory;
	const struct standard *standard;
	uint8_t header[HEADER_LENGTH];
	int status = read_header(cage, header);
	bool needs_facts;

	if (status)
		return status;
	standard = standard_of(header[0]);
	if (!standard)
		return -NO_MODULE;
	needs_facts = standard != module->standard || !may_keep_facts(module);
	if (needs_facts)
		memset(memory, 0, sizeof(*memory));
	memcpy(memory->bytes[PAGE_0], header, sizeof(header));
	if (needs_facts)
		status = read_facts(module, standard, cage);
	if (status == 0)
		status = read_values(memory, standard, cage);
	if (status == 0)
		status = check_serial(memory, standard, cage);
	/* A failure may be that of another module, which lacks a page that the last one had. */
	module->standard = status ? NULL : standard;
	if (status && !needs_facts)
		return -EAGAIN;
	module->page_failures += status == 0 && needs_facts && module->page_error;
	return status;
}

static bool is_same_module(const struct module_report *a, const struct module_report *b)
{
	return strcmp(a->vendor, b->vendor) == 0 && strcmp(a->part, b->part) == 0 &&
	       strcmp(a->serial, b->serial) == 0;
}

int module_read(struct module *module, const struct cage *cage)
{
	struct module_report report;
	int status = read_once(module, cage);

	if (status == -EAGAIN)
		status = read_once(module, cage);
	if (status) {
		module->standard = NULL;
		return status;
	}
	module_decode(module->standard, &module->memory, &report);
	module->is_new = !is_same_module(&report, &module->report);
	if (module->is_new)
		module->page_failures = module->page_error != 0;
	module->report = report;
	return 0;
}
