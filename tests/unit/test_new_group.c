/* SPDX-License-Identifier: MIT */
/* A group that the product has never heard of: its option, families and names need only its table.
 */
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "collector.h"
#include "formats.h"
#include "row_sums.h"
#include "series_names.h"
#include "support/check.h"

enum {
	HEAT,
	FRAMES,
	MODULE,
	BROKEN,
};

static const struct family families[] = {
	[HEAT] = { .name = "heat", .help = "Warm.", .type = TYPE_GAUGE, .is_real = true },
	[FRAMES] = { .name = "frames",
		     .help = "Paused.",
		     .type = TYPE_PACKETS,
		     .role = ROLE_CONGESTION,
		     .labels = LABELS("direction", "priority"),
		     .flat = "frames_{direction}_prio{priority}" },
	[MODULE] = { .name = "cage_info",
		     .help = "Made by.",
		     .type = TYPE_INFO,
		     .labels = LABELS("vendor"),
		     .flat = "cage_{vendor}" },
	[BROKEN] = { .name = "broken", .help = "No number.", .type = TYPE_GAUGE, .is_real = true },
};

struct cage {
	struct counter_set frames;
	struct info_text module;
	unsigned int readings;
};

static void read_cage(void *state, struct visit *visit)
{
	const uint64_t *frames = visit_settings(visit);
	struct cage *self = state;
	const char *vendor = self->readings++ ? "A_\"B\", C" : "A \"B\", C";

	visit_sample(visit, visit_subject(visit), (struct metric){ &families[HEAT], NULL },
		     (union value){ .real = -2.5 });
	visit_sample(visit, visit_subject(visit), (struct metric){ &families[BROKEN], NULL },
		     (union value){ .real = NAN });
	row_sums_begin(&self->frames);
	row_sums_add(&self->frames, visit, &families[FRAMES], (const char *const[]){ "rx", "3" },
		     *frames);
	row_sums_add(&self->frames, visit, &families[FRAMES], (const char *const[]){ "tx", "3" },
		     1);
	row_sums_publish(&self->frames, visit, visit_subject(visit));
	info_text_set(&self->module, visit, &families[MODULE], &vendor);
	info_text_publish(&self->module, visit, &families[MODULE]);
}

static void close_cage(void *state, struct visit *visit)
{
	struct cage *self = state;

	counter_set_release(&self->frames, visit);
	info_text_clear(&self->module);
}

static int set_frames(void *settings, const char *const values[], struct error *error)
{
	return option_parse_number(values[0], (struct number_range){ 0, 100, 1, "frames" },
				   settings, error);
}

static const struct option_spec cage_options[] = {
	{ .key = "Frames",
	  .flag = "frames",
	  .arguments = "COUNT",
	  .help = "",
	  .preset = "7",
	  .arity = 1,
	  .set = set_frames },
};

static const struct source source = { .scope = SCOPE_PORT,
				      .state_size = sizeof(struct cage),
				      .read = read_cage,
				      .close = close_cage };

static const struct group cage_group = {
	.name = "cage",
	.help = "",
	.default_interval_ns = 2 * NS_PER_SECOND,
	SOURCES(&source),
	FAMILIES(families),
	OPTIONS(cage_options),
	.settings_size = sizeof(uint64_t),
};

static const struct group_table table = { (const struct group *const[]){ &cage_group }, 1 };

struct host {
	char root[64];
	struct collector *collector;
	struct sample_store store;
	char flat_names[512];
	char text[8192];
};

static void on_sample(void *arg, const struct sample *sample, const struct sample_time *time)
{
	struct host *host = arg;
	char instance[FLAT_NAME_SIZE], name[3 * FLAT_NAME_SIZE];

	store_take_sample(&host->store, sample, time);
	flat_instance(instance, sample->subject);
	text_format(name, sizeof(name), "%s/%s-%s", instance,
		    metric_type_names[sample->metric.family->type], metric_flat(sample->metric));
	if (sample->group == &cage_group)
		text_list_add(host->flat_names, sizeof(host->flat_names), name);
}

static void on_device(void *arg, const struct subject *device, bool is_stuck)
{
	struct host *host = arg;

	store_take_device(&host->store, device, is_stuck);
}

static void take_reading(struct host *host)
{
	host->flat_names[0] = '\0';
	store_begin(&host->store);
	assert_true(collector_read_devices(
		host->collector,
		&(struct sink){ .sample = on_sample, .device = on_device, .host = host }));
	store_end(&host->store);
}

static const char *written_as(struct host *host, const char *format)
{
	FILE *out = fmemopen(host->text, sizeof(host->text), "w");

	for (size_t i = 0; i < format_count; i++)
		if (strcmp(formats[i]->name, format) == 0)
			assert_int_equal(formats[i]->print(out, &host->store), 0);
	fclose(out);
	return host->text;
}

static int start(void **state)
{
	static const char *const folders[] = { "class", "infiniband", "a.0", "ports", "1" };
	struct host *host = calloc(1, sizeof(*host));
	struct error error;
	struct options *options = options_new(&table, &error);
	char path[PATH_MAX];

	text_copy(host->root, sizeof(host->root), "/tmp/group-XXXXXX");
	text_copy(path, sizeof(path), mkdtemp(host->root));
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		text_format(path + strlen(path), 16, "/%s", folders[i]);
		assert_int_equal(mkdir(path, 0700), 0);
	}
	assert_int_equal(
		options_set(options, "SysfsRoot", (const char *const[]){ host->root }, 1, &error),
		0);
	assert_int_equal(
		options_set(options, "Collect", (const char *const[]){ "+cage" }, 1, &error), 0);
	assert_int_equal(options_set(options, "frames", (const char *const[]){ "42" }, 1, &error),
			 0);
	host->store.interval_ns = NS_PER_SECOND;
	host->collector = collector_new(options, NS_PER_SECOND, NS_PER_MINUTE);
	take_reading(host);
	*state = host;
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static int stop(void **state)
{
	struct host *host = *state;

	collector_free(host->collector, &(struct sink){ 0 });
	store_release(&host->store);
	nftw(host->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	free(host);
	return 0;
}

static void labels_reals_and_texts_reach_every_format(void **state)
{
	static const char *const lines[][2] = {
		{ "prometheus", "\nrdma_cage_heat{device=\"a.0\",port=\"1\"} -2.5\n" },
		{ "prometheus",
		  "\nrdma_cage_frames_total{device=\"a.0\",port=\"1\",direction=\"rx\",priority=\"3\"} 42\n" },
		{ "prometheus",
		  "\nrdma_cage_info{device=\"a.0\",port=\"1\",vendor=\"A \\\"B\\\", C\"} 1\n" },
		{ "influx", "rdma_cage,device=a.0,port=1 heat=-2.5 " },
		{ "influx", "\nrdma_cage,device=a.0,port=1,direction=tx,priority=3 frames=1i " },
		{ "influx", "\nrdma_cage,device=a.0,port=1,vendor=A\\ \"B\"\\,\\ C cage_info=1i " },
		{ "json", "\"name\":\"heat\",\"value\":-2.5," },
		{ "json",
		  "\"direction\":\"rx\",\"priority\":\"3\",\"name\":\"frames\",\"value\":42,\"unit\":\"packets\"" },
	};
	struct host *host = *state;

	assert_string_equal(
		host->flat_names,
		"a_0-port1/gauge-heat, a_0-port1/packets-frames_rx_prio3, a_0-port1/packets-frames_tx_prio3, a_0-port1/gauge-cage_A__B___C");
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_contains(written_as(host, lines[i][0]), lines[i][1]);
}

static void it_is_read_at_its_own_interval_and_held_in_between(void **state)
{
	struct host *host = *state;

	take_reading(host);
	assert_string_equal(host->flat_names, "");
	assert_contains(written_as(host, "prometheus"), "vendor=\"A ");
	take_reading(host);
	assert_contains(written_as(host, "prometheus"), "vendor=\"A_");
	assert_null(strstr(host->text, "vendor=\"A "));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(labels_reals_and_texts_reach_every_format),
		TEST(it_is_read_at_its_own_interval_and_held_in_between),
	};

	return cmocka_run_group_tests_name("new group", tests, NULL, NULL);
}
