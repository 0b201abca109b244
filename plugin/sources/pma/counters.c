/* SPDX-License-Identifier: MIT */
/* A port's PMA counters: from MADs or sysfs, through the ledger, to series. */
#include "files.h"
#include "mads.h"

struct field {
	struct ledger ledger;
	/* Not used by a field that feeds a common series. */
	struct metric metric;
	struct metric saturation;
	char saturation_name[48];
	uint32_t scale;
	uint8_t wrap_bits;
};

/* Masks are of PMA_BITs. */
struct pma_counters {
	bool described;
	/* What is read; what feeds a common series; which values and saturation flags go out. */
	uint32_t wanted;
	uint32_t feeding;
	uint32_t published;
	uint32_t flagged;

	/* Where the ledgers' bases came from. */
	enum counter_source registers;
	uint64_t read_ns;
	/* Totals that the last reading brought up to date. */
	uint32_t current;
	uint32_t ever_saturated;
	bool cannot_clear_logged;

	struct pma_mads mads;
	struct pma_files files;
	struct field fields[PMA_FIELD_COUNT];
};

static void describe_field(struct pma_counters *self, const struct visit *visit, size_t id)
{
	const struct options *options = visit->context->options;
	const char *name = pma_fields[id].name;
	struct counter_info info = catalog_describe(options->catalog, visit->device->driver, name);
	struct field *field = &self->fields[id];
	bool feeds = pma_feeds_common_series(id) && info.feeds == (int)id;
	bool selected, flag_selected;

	field->scale = info.scale;
	field->wrap_bits = info.wrap_bits == pma_fields[id].narrow_bits ? info.wrap_bits : 0;
	field->metric = (struct metric){ name, name, info.help, info.type, GROUP_PORT };
	text_format(field->saturation_name, sizeof(field->saturation_name), "saturated_%s", name);
	field->saturation = (struct metric){
		field->saturation_name, field->saturation_name,
		"1 while this counter is stuck at its ceiling and so hides new events.", TYPE_GAUGE,
		GROUP_PORT
	};

	selected =
		options_select_metric(options, feeds ? &fixed_metrics[id] : &field->metric, name);
	/* A flag goes with its counter, unless it is ignored by name. */
	flag_selected = !options->counters.inverted ||
			options_select_metric(options, &field->saturation, NULL);
	if (feeds)
		self->feeding |= PMA_BIT(id);
	if (selected && options->naming != NAMING_RDMA)
		self->wanted |= PMA_BIT(id);
	if (!selected || options->naming == NAMING_INFINIBAND)
		return;
	if (feeds || !visit->device->traffic_only) {
		self->wanted |= PMA_BIT(id);
		self->published |= PMA_BIT(id);
		self->flagged |= flag_selected ? PMA_BIT(id) : 0;
	}
}

static uint32_t fields_known_wide(const struct pma_counters *self)
{
	uint32_t wide = 0;

	for (size_t id = 0; id < PMA_FIELD_COUNT; id++)
		if (pma_is_traffic(id) && pma_fields[id].wide_needs & self->mads.capabilities)
			wide |= PMA_BIT(id);
	return wide;
}

/* Errors keep their narrow register in view, as that is the one that sysfs would take over. */
static struct pma_wishes wishes_of(const struct pma_counters *self)
{
	struct pma_wishes wishes = { self->wanted, 0 };

	for (size_t id = 0; id < PMA_FIELD_COUNT; id++)
		if (!pma_is_traffic(id) || !self->fields[id].ledger.wide_has_moved)
			wishes.narrow |= PMA_BIT(id);
	return wishes;
}

static void watch_saturation(struct pma_counters *self, struct visit *visit, size_t id,
			     bool was_started)
{
	struct port *port = visit->port;
	const struct field *field = &self->fields[id];
	bool saturated = field->ledger.saturated;

	if (saturated == !!(port->status.saturated & PMA_BIT(id)))
		return;
	port->status.saturated ^= PMA_BIT(id);
	self->ever_saturated |= PMA_BIT(id);
	/* Errors with a wide register only look saturated while sysfs stands in for MADs. */
	if (was_started && !field->ledger.wide_has_moved)
		report_event(visit, saturated ? SEVERITY_WARNING : SEVERITY_OKAY, &port->subject,
			     &field->saturation, "counter %s %s", pma_fields[id].name,
			     saturated ? "is saturated, and hides new events until it is cleared"
				       : "counts again");
}

static uint8_t serving_bits(const struct ledger *ledger, size_t id, enum counter_source source)
{
	if (!ledger->narrow_serves || ledger->narrow.outgrown)
		return 64;
	return source == SOURCE_SYSFS && pma_is_traffic(id) && !ledger->saturated
		       ? 0
		       : pma_fields[id].narrow_bits;
}

/* Sysfs shows a traffic counter's wide register, and an error counter's narrow one. */
static void note_raw(const struct pma_counters *self, struct port_status *status, size_t id,
		     const struct ledger_reading *reading)
{
	bool from_ext =
		self->registers == SOURCE_SYSFS && self->files.in_counters_ext & PMA_BIT(id);
	bool wide = reading->has_wide && pma_is_traffic(id) && !from_ext;

	status->raw[id] = wide ? reading->wide : reading->narrow;
	if (wide || reading->has_narrow)
		status->has_raw |= PMA_BIT(id);
}

static bool is_meaningless(const struct pma_counters *self, size_t id,
			   const struct ledger_reading *reading)
{
	bool unsupported =
		self->registers == SOURCE_MAD && pma_fields[id].needs & ~self->mads.capabilities;

	/* All ones is what a device that has dropped off its bus reads as. */
	if (reading->wide == UINT64_MAX || reading->narrow == UINT64_MAX)
		return true;
	return unsupported && reading->wide == 0 && reading->narrow == 0;
}

static void record_field(struct pma_counters *self, struct visit *visit, size_t id,
			 const struct pma_reading *all)
{
	struct port *port = visit->port;
	struct field *field = &self->fields[id];
	struct ledger *ledger = &field->ledger;
	struct ledger_reading reading = {
		.narrow = all->narrow[id],
		.wide = all->wide[id],
		.has_narrow = all->has_narrow & PMA_BIT(id),
		.has_wide = all->has_wide & PMA_BIT(id),
		.narrow_rule = { field->wrap_bits,
				 field->wrap_bits ? 0 : pma_fields[id].narrow_bits },
	};
	bool was_started = ledger->started;
	uint64_t before = ledger->total;

	note_raw(self, &port->status, id, &reading);
	if (is_meaningless(self, id, &reading))
		return;
	if (ledger_record(ledger, &reading))
		self->current |= PMA_BIT(id);
	port->status.bits[id] = serving_bits(ledger, id, self->registers);
	watch_saturation(self, visit, id, was_started);
	if (id == PMA_LINK_DOWNED && was_started && ledger->total != before)
		port->flapped = true;
	if (self->feeding & PMA_BIT(id) && port->traffic[id] == TRAFFIC_UNCLAIMED)
		port->traffic[id] = TRAFFIC_FROM_PMA;
}

static void record(struct pma_counters *self, struct visit *visit, enum counter_source source,
		   const struct pma_reading *reading)
{
	uint32_t fields = (reading->has_narrow | reading->has_wide) & self->wanted;

	visit->port->status.source = source;
	if (fields == 0)
		return;
	/* Both sources show the same error registers, so those carry on without a gap. */
	for (size_t id = 0; source != self->registers && pma_is_traffic(id); id++)
		ledger_change_registers(&self->fields[id].ledger);
	self->registers = source;
	self->read_ns = visit->now_ns;
	for (size_t id = 0; id < PMA_FIELD_COUNT; id++)
		if (fields & PMA_BIT(id))
			record_field(self, visit, id, reading);
}

static void read_files(struct pma_counters *self, struct visit *visit)
{
	struct pma_reading reading = { 0 };

	visit->port->status.source = SOURCE_NONE;
	if (pma_files_read(&self->files, visit, self->wanted, fields_known_wide(self), &reading))
		record(self, visit, SOURCE_SYSFS, &reading);
}

static uint32_t fields_to_clear(const struct pma_counters *self)
{
	uint32_t fields = 0;

	for (size_t id = 0; id < PMA_FIELD_COUNT; id++) {
		const struct field *field = &self->fields[id];
		uint8_t bits = pma_fields[id].narrow_bits;

		if (bits && !field->wrap_bits && field->ledger.narrow_serves &&
		    field->ledger.narrow.base >> (bits - 1) == 1)
			fields |= PMA_BIT(id);
	}
	return fields;
}

static void clear_saturating(struct pma_counters *self, struct visit *visit,
			     const struct pma_reading *reading)
{
	const struct port_status *status = &visit->port->status;
	uint32_t fields = fields_to_clear(self) & status->has_raw;

	if (status->source == SOURCE_SYSFS && status->saturated && !self->cannot_clear_logged &&
	    port_state_is_active(status->attributes[ATTRIBUTE_STATE])) {
		report_log(visit, SEVERITY_WARNING, "ClearSaturating needs MADs, but %s",
			   status->reason->why);
		self->cannot_clear_logged = true;
	}
	if (status->source != SOURCE_MAD || !fields)
		return;
	fields = pma_mads_clear(&self->mads, visit, fields, reading);
	for (size_t id = 0; id < PMA_FIELD_COUNT; id++)
		if (fields & PMA_BIT(id))
			ledger_narrow_cleared(&self->fields[id].ledger);
}

static void take_reading(struct pma_counters *self, struct visit *visit)
{
	struct port_status *status = &visit->port->status;
	bool was_on_files = status->source == SOURCE_SYSFS;
	struct pma_reading reading = { 0 };

	self->current = 0;
	status->has_raw = 0;
	/* Sysfs finishes its last interval before MADs take over, so that nothing is lost. */
	if (was_on_files)
		read_files(self, visit);
	if (pma_mads_read(&self->mads, visit, wishes_of(self), &reading)) {
		record(self, visit, SOURCE_MAD, &reading);
		if (was_on_files)
			pma_files_close(&self->files, visit);
	} else if (!was_on_files) {
		read_files(self, visit);
	}
	if (visit->context->options->clear_saturating)
		clear_saturating(self, visit, &reading);
}

static void publish(const struct pma_counters *self, struct visit *visit)
{
	const struct port *port = visit->port;
	const struct port_status *status = &port->status;

	for (size_t id = 0; id < PMA_FIELD_COUNT; id++) {
		const struct field *field = &self->fields[id];
		bool feeds = self->feeding & PMA_BIT(id);
		const struct metric *metric = feeds ? &fixed_metrics[id] : &field->metric;
		uint64_t value = metric_type_is_counter(metric->type) ? field->ledger.total
								      : status->raw[id];

		if (self->current & self->published & PMA_BIT(id) &&
		    (!feeds || port->traffic[id] == TRAFFIC_FROM_PMA))
			report_sample(visit, &port->subject, metric, value * field->scale);
		if (self->ever_saturated & self->flagged & status->has_raw & PMA_BIT(id))
			report_sample(visit, &port->subject, &field->saturation,
				      field->ledger.saturated);
	}
	if (status->source != SOURCE_NONE)
		report_fixed(visit, METRIC_COUNTER_SOURCE, status->source);
	if (self->current || status->has_raw)
		report_fixed(visit, METRIC_SATURATED_COUNTERS,
			     (uint64_t)__builtin_popcount(status->saturated));
}

static void read_pma(void *state, struct visit *visit)
{
	struct pma_counters *self = state;
	struct port *port = visit->port;
	bool down = port->status.attributes[ATTRIBUTE_STATE] == PORT_DOWN;

	for (size_t id = 0; !self->described && id < PMA_FIELD_COUNT; id++)
		describe_field(self, visit, id);
	self->described = true;
	port->flapped = false;
	if (!self->wanted)
		return;

	if (port->changed)
		self->read_ns = 0;
	/* A down port's totals are repeated between readings, so that its series do not lapse. */
	if (!down || !port->status.has_raw || visit_minute_passed(visit, self->read_ns))
		take_reading(self, visit);
	else
		self->current &= ~port->status.saturated;
	publish(self, visit);
}

static void close_pma(void *state, struct visit *visit)
{
	struct pma_counters *self = state;

	pma_mads_close(&self->mads, visit);
	pma_files_close(&self->files, visit);
}

const struct source pma_source = {
	.name = "port counters",
	.scope = PER_PORT,
	.groups = GROUP_BIT(GROUP_PORT),
	.state_size = sizeof(struct pma_counters),
	.read = read_pma,
	.close = close_pma,
};
