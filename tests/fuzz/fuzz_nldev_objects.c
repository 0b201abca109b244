/* SPDX-License-Identifier: MIT */
/* The attributes of a reply about QPs, counter sets and other objects. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "nldev_objects.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void on_value(void *arg, const char *name, uint64_t value)
{
	(void)value;
	assert(strlen(name) < *(size_t *)arg);
}

static int on_object(void *arg, const struct nldev_object *object)
{
	uint32_t first = nldev_set_first_qp(object);

	assert(object->port <= MAX_UPLINK_NUMBER);
	assert(!object->module || strlen(object->module) < *(size_t *)arg);
	assert(!first || nldev_set_has_qp(object, first));
	nldev_parse_counter_table(object->counters, on_value, arg);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct nlmsghdr *message = calloc(1, sizeof(*message) + size);
	struct nldev_object object;

	if (!message)
		abort();
	message->nlmsg_len = (uint32_t)(sizeof(*message) + size);
	memcpy(message + 1, data, size);
	for (enum object_kind kind = OBJECT_QP; kind <= OBJECT_COUNTER_SET; kind++) {
		nldev_parse_objects(message, kind, on_object, &size);
		if (nldev_parse_object(message, kind, &object) == 0)
			on_object(&size, &object);
	}
	free(message);
	return 0;
}
