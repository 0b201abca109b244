/* SPDX-License-Identifier: MIT */
#include "saved_module.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Takes the next byte of a line, and any spaces around it. */
static bool take_byte(const char **text, uint8_t *byte)
{
	const char *digits = *text + strspn(*text, " \r");

	*text = digits;
	if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
		return false;
	*byte = (uint8_t)strtoul((const char[]){ digits[0], digits[1], '\0' }, NULL, 16);
	*text += 2;
	return true;
}

int saved_module_read(void *arg, struct eeprom_range range, uint8_t *bytes)
{
	bool is_found[AREA_SIZE] = { false };
	uint8_t area[AREA_SIZE];

	for (const char *text = arg; *text; text += *text == '\n') {
		uint8_t start[3], byte;
		size_t count = 0;

		for (; take_byte(&text, &byte); count++) {
			size_t offset;

			if (count < sizeof(start)) {
				start[count] = byte;
				continue;
			}
			offset = start[2] + count - sizeof(start);
			if (offset >= AREA_SIZE)
				return -EBADMSG;
			if (start[0] == range.address && start[1] == range.page) {
				area[offset] = byte;
				is_found[offset] = true;
			}
		}
		if ((*text && *text != '\n') || (count && count <= sizeof(start)))
			return -EBADMSG;
	}
	/* As the kernel says of what a driver cannot reach. */
	if (memchr(is_found + range.offset, false, range.length))
		return -EINVAL;
	memcpy(bytes, area + range.offset, range.length);
	return 0;
}

struct recorder {
	struct live_cage cage;
	char *text;
	size_t size;
	size_t length;
};

static void record_byte(struct recorder *recorder, uint8_t byte, const char *after)
{
	char *end = recorder->text + recorder->length;

	text_format(end, recorder->size - recorder->length, "%02x%s", byte, after);
	recorder->length += strlen(end);
}

static int read_and_record(void *arg, struct eeprom_range range, uint8_t *bytes)
{
	struct recorder *recorder = arg;
	int status = live_cage_read(&recorder->cage, range, bytes);

	if (status)
		return status;
	record_byte(recorder, range.address, " ");
	record_byte(recorder, range.page, " ");
	record_byte(recorder, range.offset, " ");
	for (size_t i = 0; i < range.length; i++)
		record_byte(recorder, bytes[i], i + 1 == range.length ? "\n" : "");
	return 0;
}

int optics_save_module(struct ethtool *ethtool, const struct interface_id *interface,
		       const char *driver, char *text, size_t size)
{
	struct recorder recorder = { { ethtool, interface }, text, size, 0 };
	struct module module = { 0 };
	int status = module_read(&module, &(struct cage){ read_and_record, &recorder, driver });

	/* An empty file would stand for one that was not read. */
	if (status == -NO_MODULE)
		text_copy(text, size, "\n");
	else if (status)
		return status;
	return (int)strlen(text);
}
