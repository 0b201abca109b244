/* SPDX-License-Identifier: MIT */
/*
 * The adapter's temperatures, from hwmon. Each is a command to firmware, and may go on to a
 * module's slow bus, so the device's own thread only lists them.
 */
#include "sources.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "alarm_levels.h"
#include "deferred.h"
#include "names.h"

#define STEM_SIZE 128
#define FILE_NAME_SIZE (STEM_SIZE + sizeof("_input"))
#define SENSOR_NAME_SIZE 64
#define MAX_MILLIDEGREES 250000

struct question {
	/* From the root, by a name. A rename leads to no other's sensors: each chip has its number.
	 */
	char function[STEM_SIZE];
	char stem[STEM_SIZE];
	bool wants_input;
	bool wants_limit;

	int status;
	char input[SENSOR_NAME_SIZE];
	char limit[SENSOR_NAME_SIZE];
};

struct sensor_work {
	struct deferred deferred;
	char root[PATH_MAX];
	/* For the sensors at the same positions. */
	struct question questions[MAX_SENSORS];
	size_t count;
	uint64_t asked_ns;
};

/* The files of one function's sensors, from its directory and without their endings. */
struct listing {
	const struct visit *visit;
	const struct pci_function *function;
	char chip[STEM_SIZE];
	char stems[MAX_SENSORS][STEM_SIZE];
	size_t count;
};

/* In order, so that names do not depend on the file system. */
static int add_sensor(void *arg, const char *name, uint64_t inode)
{
	struct listing *listing = arg;
	char stem[STEM_SIZE];
	size_t at = listing->count;

	(void)inode;
	if (fnmatch("temp+([0-9])_input", name, FNM_EXTMATCH) != 0 ||
	    !text_format(stem, sizeof(stem), "%s/%.*s", listing->chip, (int)strcspn(name, "_"),
			 name))
		return 0;
	while (at && strverscmp(stem, listing->stems[at - 1]) < 0)
		at--;
	if (at == MAX_SENSORS)
		return 0;
	listing->count = MIN_OF(listing->count + 1, MAX_SENSORS);
	memmove(listing->stems + at + 1, listing->stems + at,
		(listing->count - at - 1) * STEM_SIZE);
	memcpy(listing->stems[at], stem, STEM_SIZE);
	return 0;
}

static int add_chip(void *arg, const char *name, uint64_t inode)
{
	struct listing *listing = arg;
	char path[2 * STEM_SIZE] = "";
	struct sysfs_dir chip = visit_device_dir(listing->visit, path);

	(void)inode;
	text_format(listing->chip, sizeof(listing->chip), "hwmon/%s", name);
	text_format(path, sizeof(path), "%s/%s", listing->function->path, listing->chip);
	sysfs_list(&chip, add_sensor, listing);
	return 0;
}

/* Leaves @text empty if it fails. */
static int read_file(const struct sysfs_dir *function, const char *stem, const char *ending,
		     char text[SENSOR_NAME_SIZE])
{
	char file[FILE_NAME_SIZE];
	int status;

	text_format(file, sizeof(file), "%s_%s", stem, ending);
	status = sysfs_read_text(function, file, text, SENSOR_NAME_SIZE);
	if (status)
		text[0] = '\0';
	return status;
}

static int ask_firmware(struct deferred *deferred, const struct lock_tools *tools)
{
	struct sensor_work *work = container_of(deferred, struct sensor_work, deferred);

	(void)tools;
	for (size_t i = 0; i < work->count; i++) {
		struct question *question = &work->questions[i];
		struct sysfs_dir function = sysfs_dir_under(work->root, question->function);

		if (question->wants_input)
			question->status =
				read_file(&function, question->stem, "input", question->input);
		/* A module's limit changes with the module. */
		if (question->wants_limit && question->status == 0)
			read_file(&function, question->stem, "crit", question->limit);
	}
	return 0;
}

static void destroy_work(struct deferred *deferred)
{
	free(container_of(deferred, struct sensor_work, deferred));
}

static struct sensor_work *work_new(const char *root)
{
	struct sensor_work *work = allocate(sizeof(*work));

	if (!work)
		return NULL;
	/* That thread is the one that waits for adapters in trouble, and no port depends on it. */
	work->deferred = (struct deferred){ .lock = LOCK_DEVLINK,
					    .run = ask_firmware,
					    .destroy = destroy_work };
	text_copy(work->root, sizeof(work->root), root);
	return work;
}

/* mlx5 gives 0 for a module that is absent or has no sensor, and thousands for one below zero. */
static double parse_degrees(const char *text)
{
	bool is_negative = text[0] == '-';
	uint64_t millidegrees;

	if (sysfs_parse_number(text + is_negative, &millidegrees) || !millidegrees ||
	    millidegrees > MAX_MILLIDEGREES)
		return NAN;
	return (double)millidegrees / (is_negative ? -1000 : 1000);
}

static void publish(const struct info_text *series, size_t family, double degrees,
		    struct visit *visit)
{
	if (!isnan(degrees))
		visit_sample(visit, visit_subject(visit),
			     (struct metric){ &pcie_families[family], series->labels },
			     (union value){ .real = degrees });
}

/* A sensor that has lost its value or its limit, as with its module, is not hot. */
static void notify(struct sensor *sensor, double degrees, double critical, struct visit *visit)
{
	struct metric metric = { &pcie_families[PCIE_TEMPERATURE], sensor->temperature.labels };
	bool is_hot = degrees >= critical - (sensor->is_hot ? NEAR_CRITICAL_CELSIUS : 0);

	if (is_hot && !sensor->is_hot)
		visit_notify(visit, SEVERITY_FAILURE, visit_subject(visit), metric,
			     "the sensor %s is at %g C, and its critical limit is %g C",
			     metric.labels->values[0], degrees, critical);
	else if (!is_hot && (sensor->is_hot || !sensor->was_judged))
		visit_end_alarm(visit, visit_subject(visit), metric,
				"the sensor %s is no longer hot", metric.labels->values[0]);
	sensor->is_hot = is_hot;
	sensor->was_judged = true;
}

static void take_answer(struct sensor *sensor, const struct question *question, struct visit *visit)
{
	double degrees = parse_degrees(question->input), critical = parse_degrees(question->limit);
	const char *name = sensor->temperature.labels->values[0];

	publish(&sensor->temperature, PCIE_TEMPERATURE, degrees, visit);
	publish(&sensor->critical, PCIE_CRITICAL_TEMPERATURE, critical, visit);
	if (question->wants_input && question->status == 0)
		notify(sensor, degrees, critical, visit);
	/* It was not asked, or has gone meanwhile. */
	if (!question->wants_input || question->status == -ENOENT)
		return;
	/* Drivers also list sensors that their firmware will never answer for. */
	if (question->status && sensor->has_answered)
		fault_raise(&sensor->fault, visit, "cannot read the sensor %s: %s", name,
			    errno_text(question->status));
	else if (question->status)
		fault_back_off(&sensor->fault);
	else if (sensor->has_answered)
		fault_clear(&sensor->fault, visit, "reading the sensor %s", name);
	else
		sensor->fault = (struct fault){ 0 };
	sensor->has_answered |= question->status == 0;
}

bool pcie_sensors_poll(struct pcie_sensors *self, struct visit *visit)
{
	struct sensor_work *work = self->work;
	enum deferred_stage stage = work ? visit_poll(visit, &work->deferred) : DEFERRED_IDLE;
	uint64_t ended_ns;

	if (stage == DEFERRED_STALLED && !self->stall.failures)
		fault_raise(
			&self->stall, visit,
			"cannot read the sensors: this or another adapter does not answer in time");
	if (stage != DEFERRED_DONE)
		return stage == DEFERRED_IDLE;
	ended_ns = work->deferred.span.ended_ns;
	/* A sensor that is always slow is told of once. */
	if (ended_ns - work->asked_ns < visit->context->silence_limit_ns)
		fault_clear(&self->stall, visit, "reading the sensors");
	visit_counted_apart(visit, (struct time_span){ ended_ns, ended_ns });
	for (size_t i = 0; i < work->count; i++)
		take_answer(&self->sensors[i], &work->questions[i], visit);
	return false;
}

static bool is_taken(const struct pcie_sensors *self, size_t count, const char *name)
{
	char flat[FLAT_NAME_SIZE], other[FLAT_NAME_SIZE];

	name_reduce(flat, sizeof(flat), name, false);
	for (size_t i = 0; i < count; i++) {
		name_reduce(other, sizeof(other), self->sensors[i].temperature.labels->values[0],
			    false);
		if (strcmp(flat, other) == 0)
			return true;
	}
	return false;
}

static void forget(struct sensor *sensor)
{
	info_text_clear(&sensor->temperature);
	info_text_clear(&sensor->critical);
	*sensor = (struct sensor){ 0 };
}

/* Names the sensor at @position, unless it repeats another. Labels cost no command. */
static bool name_sensor(struct pcie_sensors *self, size_t position,
			const struct sysfs_dir *function, const char *stem, bool is_own_function,
			const struct visit *visit)
{
	struct sensor *sensor = &self->sensors[position];
	char label[SENSOR_NAME_SIZE], name[SENSOR_NAME_SIZE + 8];
	const char *const values[] = { name };

	read_file(function, stem, "label", label);
	if (!label[0])
		text_copy(label, sizeof(label), basename(stem));
	text_copy(name, sizeof(name), label);
	/* Each function of a bond shows the chip that they share, beside its own module. */
	if (is_own_function && is_taken(self, position, name))
		text_format(name, sizeof(name), "%s_%zu", label, position + 1);
	if (is_taken(self, position, name))
		return false;
	if (sensor->temperature.labels && strcmp(sensor->temperature.labels->values[0], name) != 0)
		forget(sensor);
	info_text_set(&sensor->temperature, visit, &pcie_families[PCIE_TEMPERATURE], values);
	info_text_set(&sensor->critical, visit, &pcie_families[PCIE_CRITICAL_TEMPERATURE], values);
	return sensor->temperature.labels;
}

static void add_question(struct pcie_sensors *self, const char *function, const char *stem)
{
	struct sensor *sensor = &self->sensors[self->work->count];
	struct question *question = &self->work->questions[self->work->count++];
	bool may_try = fault_allows_try(&sensor->fault);

	*question = (struct question){ .wants_input = may_try && sensor->temperature.selected,
				       .wants_limit = may_try && sensor->critical.selected };
	text_copy(question->function, sizeof(question->function), function);
	text_copy(question->stem, sizeof(question->stem), stem);
}

static void add_function(struct pcie_sensors *self, const struct topology *topology,
			 size_t position, const struct visit *visit)
{
	struct listing listing = { .visit = visit, .function = &topology->functions[position] };
	struct sysfs_dir function = function_dir(visit, listing.function);
	char path[STEM_SIZE] = "";
	struct sysfs_dir chips = visit_device_dir(visit, path);

	text_format(path, sizeof(path), "%s/hwmon", function.name);
	sysfs_list(&chips, add_chip, &listing);
	if (!listing.count || pci_is_suspended(&function))
		return;
	if (!self->work)
		self->work = work_new(visit->context->options->sysfs_root);
	if (position == 0)
		text_format(path, sizeof(path), "class/infiniband/%s/device",
			    visit->device->name.kernel);
	else
		text_format(path, sizeof(path), "class/net/%s/device", topology->members[position]);
	for (size_t i = 0; self->work && i < listing.count && self->work->count < MAX_SENSORS; i++)
		if (name_sensor(self, self->work->count, &function, listing.stems[i], position == 0,
				visit))
			add_question(self, path, listing.stems[i]);
}

void pcie_sensors_ask(struct pcie_sensors *self, const struct topology *topology,
		      struct visit *visit)
{
	if (self->work)
		self->work->count = 0;
	for (size_t i = 0; i < topology->function_count; i++)
		add_function(self, topology, i, visit);
	for (size_t i = 0; self->work && i < self->work->count; i++) {
		if (self->work->questions[i].wants_input || self->work->questions[i].wants_limit) {
			self->work->asked_ns = clock_monotonic_ns();
			visit_defer(visit, &self->work->deferred);
			return;
		}
	}
}

void pcie_sensors_close(struct pcie_sensors *self, const struct visit *visit)
{
	if (self->work)
		visit_abandon(visit, &self->work->deferred);
	for (size_t i = 0; i < MAX_SENSORS; i++)
		forget(&self->sensors[i]);
}
