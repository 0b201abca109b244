/* SPDX-License-Identifier: MIT */
/* Histograms, RDS tables and the names of codes, with values that no software device gives. */
#include <endian.h>
#include <errno.h>
#include <netinet/in.h>
#include <string.h>

#include <linux/rds.h>

#include "bounds.h"
#include "histogram.h"
#include "rds_info.h"
#include "sources/traced/codes.h"
#include "support/check.h"

#define LIST_SIZE 512
#define HEADING(filter, state)                                                            \
	"# event histogram\n#\n# trigger info: hist:keys=status,vendor_err:vals=hitcount" \
	":sort=hitcount:size=128 if " filter " [" state "]\n#\n\n"
#define OURS HEADING("dev_index == 1", "active")
#define ROW(status, vendor, hits) \
	"{ status:  " #status ", vendor_err:  " #vendor " } hitcount:  " #hits "\n"
#define TOTALS(hits, entries, dropped) \
	"\nTotals:\n    Hits: " #hits "\n    Entries: " #entries "\n    Dropped: " #dropped "\n"

static const struct histogram histogram = { "a/b", "status,vendor_err", 128, "dev_index == 1" };

static void list_value(void *list, const char *name, uint64_t value)
{
	char item[FLAT_NAME_SIZE];

	text_format(item, sizeof(item), "%s=%llu", name, (unsigned long long)value);
	text_list_add(list, LIST_SIZE, item);
}

static void list_row(void *list, const struct histogram_row *row)
{
	struct code_name status = completion_status_name(row->keys[0]),
			 code = vendor_code_name(row->keys[1]);
	char name[FLAT_NAME_SIZE];

	text_format(name, sizeof(name), "u_send_%s_vendor_%s", status.text, code.text);
	list_value(list, name, row->hits);
}

static void list_connection(void *list, const char *transport, enum rds_connection_state state)
{
	list_value(list, transport, state);
}

static void vendor_codes_come_from_the_right_histogram(void **state)
{
	static const char neighbour[] =
		HEADING("dev_index == 12", "active") ROW(1, 1, 1) TOTALS(1, 1, 50);
	static const char rows[] = ROW(12, 129, 1) ROW(5, 249, 5000000000) ROW(99, 4294967295, 2);
	char text[1024], list[LIST_SIZE] = "";
	uint64_t dropped = 1;

	(void)state;
	text_format(text, sizeof(text), "%s\n\n" OURS "%s" TOTALS(5000000003, 3, 7), neighbour,
		    rows);
	assert_int_equal(histogram_parse(&histogram, text, list_row, list, &dropped), 0);
	assert_string_equal(list, "u_send_retry_exc_err_vendor_0x81=1, "
				  "u_send_wr_flush_err_vendor_0xf9=5000000000, "
				  "u_send_status_0x63_vendor_0xffffffff=2");
	assert_int_equal(dropped, 8);
}

static void only_a_whole_live_histogram_is_believed(void **state)
{
	static const struct {
		const char *text;
		int status;
	} cases[] = {
		{ OURS TOTALS(0, 0, 0), 0 },
		{ "", -ESRCH },
		{ HEADING("dev_index == 1", "paused") TOTALS(0, 0, 0), -ESRCH },
		{ OURS TOTALS(9, 0, 0), -EAGAIN },
		{ OURS ROW(5, 0, 1), -EPROTO },
		{ OURS ROW(5, 0, 1) TOTALS(1, 2, 0), -EPROTO },
		{ OURS ROW(5, x, 1) TOTALS(1, 1, 0), -EPROTO },
		{ OURS ROW(5, 0, 18446744073709551616) TOTALS(1, 1, 0), -EPROTO },
		{ OURS "{ vendor_err: 1, status: 5 } hitcount: 1\n" TOTALS(1, 1, 0), -EPROTO },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char list[LIST_SIZE] = "";
		uint64_t dropped = 0;

		assert_int_equal(
			histogram_parse(&histogram, cases[i].text, list_row, list, &dropped),
			cases[i].status);
	}
}

static void assert_named(struct code_name name, const char *expected)
{
	assert_string_equal(name.text, expected);
}

static void a_code_means_what_its_class_says(void **state)
{
	(void)state;
	assert_named(mad_class_name(0x81), "subn_directed");
	assert_named(mad_class_name(0x4f), "vendor_0x4f");
	assert_named(mad_class_name(0), "class_0x00");
	assert_named(mad_method_name(0x03, 0x12), "get_table");
	assert_named(mad_method_name(0x04, 0x12), "method_0x12");
	assert_named(mad_status_name(0x03, 0x0300), "no_records");
	assert_named(mad_status_name(0x04, 0x0300), "status_0x300");
	assert_named(completion_status_name(21), "general_err");
	assert_named(completion_status_name(22), "status_0x16");
}

static void the_direction_bit_is_no_error(void **state)
{
	(void)state;
	assert_int_equal(mad_reply_status(0x81, htobe16(0x8000)), 0);
	assert_int_equal(mad_reply_status(0x81, htobe16(0x801c)), 0x1c);
	assert_int_equal(mad_reply_status(0x04, htobe16(0x8000)), 0x8000);
}

static void rds_records_are_stepped_by_the_kernels_size(void **state)
{
	struct {
		struct rds_info_counter counter;
		uint8_t added_later[8];
	} records[] = { { { "first", 1 }, "" }, { { "", UINT64_C(1) << 40 }, "" } };
	struct rds_table table = { .bytes = (uint8_t *)records,
				   .length = sizeof(records),
				   .record_size = sizeof(records[0]) };
	char list[LIST_SIZE] = "";

	(void)state;
	memset(records[1].counter.name, 'x', sizeof(records[1].counter.name));
	assert_int_equal(rds_info_walk_counters(&table, list_value, list), 0);
	assert_string_equal(list, "first=1, xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx=1099511627776");
	table.length--;
	assert_int_equal(rds_info_walk_counters(&table, list_value, list), -EPROTO);
	table.record_size = 0;
	assert_int_equal(rds_info_walk_counters(&table, list_value, list), -EPROTO);
}

static void rds_connections_are_read_on_a_kernel_without_ipv6(void **state)
{
	struct rds_info_connection records[] = {
		{ .transport = "tcp", .flags = RDS_INFO_CONNECTION_FLAG_SENDING },
		{ .transport = "infiniband", .flags = RDS_INFO_CONNECTION_FLAG_CONNECTING },
		{ .transport = "loopback", .flags = RDS_INFO_CONNECTION_FLAG_CONNECTED },
	};
	struct rds_table table = { .bytes = (uint8_t *)records,
				   .length = sizeof(records),
				   .record_size = sizeof(records[0]) };
	char list[LIST_SIZE] = "";

	(void)state;
	assert_int_equal(rds_info_walk_connections(&table, list_connection, list), 0);
	assert_string_equal(list, "tcp=0, infiniband=1, loopback=2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(vendor_codes_come_from_the_right_histogram),
		cmocka_unit_test(only_a_whole_live_histogram_is_believed),
		cmocka_unit_test(a_code_means_what_its_class_says),
		cmocka_unit_test(the_direction_bit_is_no_error),
		cmocka_unit_test(rds_records_are_stepped_by_the_kernels_size),
		cmocka_unit_test(rds_connections_are_read_on_a_kernel_without_ipv6),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
