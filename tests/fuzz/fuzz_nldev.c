/* SPDX-License-Identifier: MIT */
/* The input is a reply's attributes. */
#include "devlink.h"
#include "fuzz.h"
#include "link_values.h"
#include "nldev.h"

static void on_value(void *arg, const char *name, uint64_t value)
{
	*(uint64_t *)arg += strlen(name) + value;
}

static void on_optional(void *arg, const char *name, uint32_t index, bool enabled)
{
	on_value(arg, name, (uint64_t)index + enabled);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct nlmsghdr *message = calloc(1, sizeof(*message) + size);
	struct nldev_device device;
	struct nldev_port port;
	struct link_speed speed;
	struct link_values values = { 0 };
	struct health_reporter reporter;
	uint64_t sum = 0;
	bool exclusive;

	if (!message)
		abort();
	message->nlmsg_len = (uint32_t)(sizeof(*message) + size);
	memcpy(message + 1, data, size);
	nldev_parse_device(message, &device);
	nldev_parse_port(message, &port);
	nldev_parse_counters(message, on_value, &sum);
	nldev_parse_resources(message, on_value, &sum);
	nldev_parse_optional_counters(message, on_optional, &sum);
	nldev_parse_netns_mode(message, &exclusive);
	ethtool_parse_speed(message, &speed);
	for (enum link_query query = 0; query < LINK_QUERY_COUNT; query++)
		link_values_parse(message, query, &values);
	if (link_down_reason(&values))
		on_value(&sum, link_down_reason(&values), 0);
	if (devlink_parse_reporter(message, &reporter) == 0)
		on_value(&sum, reporter.name, strlen(reporter.device));
	free(message);
	return 0;
}
