/* SPDX-License-Identifier: MIT */
/* Sysfs text, netlink replies and PMA attributes, at their edges. The guest has the real ones. */
#include <errno.h>

#include "nldev.h"
#include "pma.h"
#include "support/check.h"
#include "sysfs.h"

static void numbers_as_sysfs_writes_them(void **state)
{
	static const char *const refused[] = {
		"N/A (no PMA)", "", "-1", "+1", "12 kB", "1.5", "0x", "18446744073709551616"
	};
	uint64_t value;

	(void)state;
	assert_true(sysfs_parse_number("4: ACTIVE", &value) == 0 && value == 4);
	assert_true(sysfs_parse_number("0xbffe", &value) == 0 && value == 0xbffe);
	assert_true(sysfs_parse_number("010", &value) == 0 && value == 10);
	assert_true(sysfs_parse_number("18446744073709551615", &value) == 0 && value == UINT64_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_int_equal(sysfs_parse_number(refused[i], &value), -ENODATA);
}

static void rates_keep_their_fraction(void **state)
{
	uint64_t rate, lanes;

	(void)state;
	assert_int_equal(sysfs_parse_rate("2.5 Gb/sec (1X SDR)", &rate, &lanes), 0);
	assert_true(rate == 2500000000 && lanes == 1);
	assert_int_equal(sysfs_parse_rate("1200 Gb/sec (12X)", &rate, &lanes), 0);
	assert_true(rate == 1200000000000 && lanes == 12);
	assert_int_equal(sysfs_parse_rate("10 Gb/sec", &rate, &lanes), 0);
	assert_int_equal(lanes, 0);
	assert_int_equal(sysfs_parse_rate("10 Mb/sec (4X)", &rate, &lanes), -ENODATA);
}

static unsigned int capabilities_of(uint16_t mask, uint8_t last_byte_of_mask2)
{
	uint8_t data[PMA_DATA_SIZE] = { 1, 1, (uint8_t)(mask >> 8), (uint8_t)mask, 0,
					0, 0, last_byte_of_mask2 };

	return pma_parse_capabilities(data);
}

static void capabilities_of_each_kind_of_agent(void **state)
{
	(void)state;
	assert_int_equal(capabilities_of(0x0100, 0), 0);
	assert_int_equal(capabilities_of(0x0400, 0), PMA_WIDE_TRAFFIC);
	/* The low five bits are the response time, and bit 0 of the mask is something else. */
	assert_int_equal(capabilities_of(0x1200, 0x3f),
			 PMA_WIDE_TRAFFIC | PMA_WIDE_CASTS | PMA_HAS_XMIT_WAIT);
	assert_int_equal(capabilities_of(0x8400, 0x40),
			 PMA_WIDE_TRAFFIC | PMA_WIDE_ERRORS | PMA_HAS_QP1_DROPPED);
	assert_int_equal(capabilities_of(0, 0x40), 0);
}

static void the_fields_that_have_no_file(void **state)
{
	const uint8_t narrow[PMA_DATA_SIZE] = { [19] = 0x9c, [20] = 0x12, [21] = 0x34 };
	const uint8_t wide[PMA_DATA_SIZE] = { [176] = 0x80, [183] = 0x01 };
	struct pma_reading reading = { 0 };

	(void)state;
	pma_parse_counters(narrow, &reading);
	pma_parse_extended(wide, PMA_WIDE_ERRORS, &reading);
	assert_int_equal(reading.narrow[PMA_LOCAL_LINK_INTEGRITY_ERRORS], 9);
	assert_int_equal(reading.narrow[PMA_EXCESSIVE_BUFFER_OVERRUN_ERRORS], 12);
	assert_int_equal(reading.narrow[PMA_QP1_DROPPED], 0x1234);
	assert_int_equal(reading.wide[PMA_QP1_DROPPED], 0x8000000000000001);
	assert_false((reading.has_narrow | reading.has_wide) & PMA_BIT(PMA_RCV_DISCARDS));
}

static int parse_device_named(const char *name, int length, struct nldev_device *device)
{
	struct nl_msg *message = nlmsg_alloc();
	int status;

	nla_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, 7);
	nla_put(message, RDMA_NLDEV_ATTR_DEV_NAME, length, name);
	nla_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, 2);
	nla_put_u32(message, 500, 1);
	status = nldev_parse_device(nlmsg_hdr(message), device);
	nlmsg_free(message);
	return status;
}

static void a_device_name_must_end_and_fit(void **state)
{
	char long_name[DEVICE_NAME_SIZE + 1] = "";
	struct nldev_device device;

	(void)state;
	memset(long_name, 'x', DEVICE_NAME_SIZE);
	assert_int_equal(parse_device_named("mlx5_0", 7, &device), 0);
	assert_string_equal(device.name, "mlx5_0");
	assert_true(device.index == 7 && device.last_port == 2);
	assert_int_equal(parse_device_named("mlx5_0", 6, &device), -EBADMSG);
	assert_int_equal(parse_device_named(long_name, sizeof(long_name), &device), -EBADMSG);
}

static void add_value(void *arg, const char *name, uint64_t value)
{
	assert_string_equal(name, "whole");
	*(uint64_t *)arg += value + 1;
}

static void a_counter_with_a_short_value_is_not_read_as_zero(void **state)
{
	static const uint64_t value = 41;
	struct nl_msg *message = nlmsg_alloc();
	struct nlattr *table = nla_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	uint64_t sum = 0;

	(void)state;
	for (int size = 4; size <= 8; size += 4) {
		struct nlattr *entry =
			nla_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);

		nla_put_string(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME,
			       size == 8 ? "whole" : "short");
		nla_put(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE, size, &value);
		nla_nest_end(message, entry);
	}
	nla_nest_end(message, table);
	assert_int_equal(nldev_parse_counters(nlmsg_hdr(message), add_value, &sum), 0);
	assert_int_equal(sum, 42);
	assert_int_equal(nldev_parse_resources(nlmsg_hdr(message), add_value, &sum), -EBADMSG);
	nlmsg_free(message);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_as_sysfs_writes_them),
		cmocka_unit_test(rates_keep_their_fraction),
		cmocka_unit_test(capabilities_of_each_kind_of_agent),
		cmocka_unit_test(the_fields_that_have_no_file),
		cmocka_unit_test(a_device_name_must_end_and_fit),
		cmocka_unit_test(a_counter_with_a_short_value_is_not_read_as_zero),
	};

	return cmocka_run_group_tests_name("parsers", tests, NULL, NULL);
}
