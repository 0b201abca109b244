/* SPDX-License-Identifier: MIT */
/* A port's PMA counters: from MADs or sysfs, through the ledger, to series. */
#include "pma_files.h"
#include "pma_mads.h"

struct field {
	struct ledger ledger;
	struct pma_description description;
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
	enum pma_access registers;
	uint64_t read_ns;
	struct time_span counted;
	/* Totals that the last reading brought up to date. */
	uint32_t current;
	uint32_t ever_read;
	uint32_t ever_saturated;
	/* From an earlier registration. */
	uint32_t may_have_alarm;
	unsigned int returns;
	bool cannot_clear_logged;

	struct pma_mads mads;
	struct pma_files files;
	struct field fields[PMA_FIELD_COUNT];
};

static void describe_field(struct pma_counters *self, const struct visit *visit, size_t id)
{
	const struct options *options = visit->context->options;
	struct field *field = &self->fields[id];
	const struct pma_description *description = &field->description;
	bool feeds, selected, flag_selected;

	pma_describe(&field->description, options->catalog, visit->device->driver, id);
	if (visit->device->repeats_port_errors && !pma_is_traffic(id))
		return;
	feeds = description->feeds;
	selected = options_select_metric(options, description->metric);
	flag_selected = pma_flag_is_selected(options, description->saturation);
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
	struct metric flag = field->description.saturation;
	bool saturated = field->ledger.saturated;
	bool changed = saturated != !!(port->status.saturated & PMA_BIT(id));
	/* Errors with a wide register only look saturated while sysfs stands in for MADs. */
	bool is_news = changed && was_started && !field->ledger.wide_has_moved;

	if (field->description.info.saturates_normally) {
		self->ever_saturated |= saturated ? PMA_BIT(id) : 0;
		return;
	}
	if (is_news)
		visit_notify(visit, saturated ? SEVERITY_WARNING : SEVERITY_OKAY, &port->subject,
			     flag, "counter %s %s", pma_fields[id].name,
			     saturated ? "is saturated, and hides new events until it is cleared"
				       : "counts again");
	else if (!saturated && (changed || self->may_have_alarm & PMA_BIT(id)))
		visit_end_alarm(visit, &port->subject, flag, "counter %s counts again",
				pma_fields[id].name);
	self->may_have_alarm &= ~PMA_BIT(id);
	if (changed) {
		port->status.saturated ^= PMA_BIT(id);
		self->ever_saturated |= PMA_BIT(id);
	}
}

static uint8_t serving_bits(const struct ledger *ledger, size_t id, enum pma_access access)
{
	if (!ledger->narrow_serves || ledger->narrow.outgrown)
		return 64;
	return access == ACCESS_SYSFS && pma_is_traffic(id) && !ledger->saturated
		       ? 0
		       : pma_fields[id].narrow_bits;
}

/* Sysfs shows a traffic counter's wide register, and an error counter's narrow one. */
static void note_raw(const struct pma_counters *self, struct port_status *status, size_t id,
		     const struct ledger_reading *reading)
{
	bool from_ext =
		self->registers == ACCESS_SYSFS && self->files.in_counters_ext & PMA_BIT(id);
	bool wide = reading->has_wide && pma_is_traffic(id) && !from_ext;

	status->raw[id] = wide ? reading->wide : reading->narrow;
	if (wide || reading->has_narrow)
		status->has_raw |= PMA_BIT(id);
}

static bool is_meaningless(const struct pma_counters *self, const struct port_status *status,
			   size_t id, const struct ledger_reading *reading)
{
	const struct field *field = &self->fields[id];
	bool unsupported =
		(self->registers == ACCESS_MAD &&
		 pma_fields[id].needs & ~self->mads.capabilities) ||
		(port_leaves_unfilled(status, &field->description.info) && !field->ledger.started);

	return pma_is_meaningless(reading, unsupported);
}

static void record_field(struct pma_counters *self, struct visit *visit, size_t id,
			 const struct pma_reading *all)
{
	struct port *port = visit->port;
	struct field *field = &self->fields[id];
	struct ledger *ledger = &field->ledger;
	struct ledger_reading reading = pma_field_reading(&field->description, id, all);
	bool was_started = ledger->started;
	uint64_t before = ledger->total;

	note_raw(self, &port->status, id, &reading);
	if (is_meaningless(self, &port->status, id, &reading))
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

static void record(struct pma_counters *self, struct visit *visit, enum pma_access access,
		   const struct pma_reading *reading)
{
	uint32_t fields = (reading->has_narrow | reading->has_wide) & self->wanted;

	visit->port->status.access = access;
	if (fields == 0)
		return;
	/* Both sources show the same error registers, so those carry on without a gap. */
	for (size_t id = 0; access != self->registers && pma_is_traffic(id); id++)
		ledger_change_registers(&self->fields[id].ledger);
	self->registers = access;
	self->ever_read |= fields;
	self->read_ns = visit->now_ns;
	for (size_t id = 0; id < PMA_FIELD_COUNT; id++)
		if (fields & PMA_BIT(id))
			record_field(self, visit, id, reading);
}

static void read_files(struct pma_counters *self, struct visit *visit)
{
	struct pma_file_wishes wishes = { self->wanted, fields_known_wide(self), self->ever_read };
	uint64_t began_ns = visit_heard(visit);
	struct pma_reading reading = { 0 };

	visit->port->status.access = ACCESS_NONE;
	if (!pma_files_read(&self->files, visit, wishes, &reading))
		return;
	record(self, visit, ACCESS_SYSFS, &reading);
	if (self->current)
		self->counted = (struct time_span){ began_ns, visit_heard(visit) };
}

static uint32_t fields_to_clear(const struct pma_counters *self)
{
	uint32_t fields = 0;

	for (size_t id = 0; id < PMA_FIELD_COUNT; id++) {
		const struct field *field = &self->fields[id];
		uint8_t bits = pma_fields[id].narrow_bits;

		if (bits && !field->description.wrap_bits && field->ledger.narrow_serves &&
		    field->ledger.narrow.base >> (bits - 1) == 1)
			fields |= PMA_BIT(id);
	}
	return fields;
}

static void log_cannot_clear(struct pma_counters *self, struct visit *visit)
{
	const struct port_status *status = &visit->port->status;

	if (visit->device->traits.is_omni_path)
		visit_log(visit, SEVERITY_WARNING,
			  "ClearSaturating does nothing here: Omni-Path's driver refuses to clear");
	else if (status->access == ACCESS_SYSFS)
		visit_log(visit, SEVERITY_WARNING, "ClearSaturating needs MADs, but %s",
			  status->reason->why);
	else
		return;
	self->cannot_clear_logged = true;
}

static void clear_saturating(struct pma_counters *self, struct visit *visit,
			     const struct pma_reading *reading)
{
	const struct port_status *status = &visit->port->status;
	uint32_t fields = fields_to_clear(self) & status->has_raw;

	if (status->saturated && !self->cannot_clear_logged &&
	    port_state_is_active(status->attributes[ATTRIBUTE_STATE]))
		log_cannot_clear(self, visit);
	if (status->access != ACCESS_MAD || visit->device->traits.is_omni_path || !fields)
		return;
	fields = pma_mads_clear(&self->mads, visit, fields, reading);
	for (size_t id = 0; id < PMA_FIELD_COUNT; id++)
		if (fields & PMA_BIT(id))
			ledger_narrow_cleared(&self->fields[id].ledger);
}

static void take_reading(struct pma_counters *self, struct visit *visit)
{
	struct port_status *status = &visit->port->status;
	const struct port_settings *settings = visit_settings(visit);
	bool was_on_files = status->access == ACCESS_SYSFS;
	struct pma_reading reading = { 0 };

	self->current = 0;
	self->counted = (struct time_span){ 0 };
	status->has_raw = 0;
	/* Sysfs finishes its last interval before MADs take over, so that nothing is lost. */
	if (was_on_files)
		read_files(self, visit);
	if (pma_mads_read(&self->mads, visit, wishes_of(self), &reading)) {
		record(self, visit, ACCESS_MAD, &reading);
		self->counted = (struct time_span){ self->mads.sent_ns, reading.answered_ns };
		if (was_on_files)
			pma_files_close(&self->files, visit);
	} else if (!was_on_files) {
		read_files(self, visit);
	}
	if (self->counted.ended_ns)
		visit_counted(visit, self->counted);
	if (settings->clear_saturating)
		clear_saturating(self, visit, &reading);
}

static void publish(const struct pma_counters *self, struct visit *visit)
{
	const struct port *port = visit->port;
	const struct port_status *status = &port->status;

	for (size_t id = 0; id < PMA_FIELD_COUNT; id++) {
		const struct field *field = &self->fields[id];
		bool feeds = self->feeding & PMA_BIT(id);
		const struct pma_description *description = &field->description;
		uint64_t value = metric_type_is_counter(description->metric.family->type)
					 ? field->ledger.total
					 : status->raw[id];

		if (self->current & self->published & PMA_BIT(id) &&
		    (!feeds || port->traffic[id] == TRAFFIC_FROM_PMA))
			visit_sample(visit, &port->subject, description->metric,
				     (union value){ value * description->info.scale });
		if (self->ever_saturated & self->flagged & status->has_raw & PMA_BIT(id))
			visit_sample(visit, &port->subject, description->saturation,
				     (union value){ field->ledger.saturated });
	}
	if (status->access != ACCESS_NONE)
		port_add(visit, FAMILY_COUNTER_SOURCE, status->access);
	if (self->current || status->has_raw)
		port_add(visit, FAMILY_SATURATED_COUNTERS,
			 (uint64_t)__builtin_popcount(status->saturated));
}

static uint32_t fields_saturated(const struct pma_counters *self)
{
	uint32_t fields = 0;

	for (size_t id = 0; id < PMA_FIELD_COUNT; id++)
		if (self->fields[id].ledger.saturated)
			fields |= PMA_BIT(id);
	return fields;
}

static void read_pma(void *state, struct visit *visit)
{
	struct pma_counters *self = state;
	struct port *port = visit->port;
	bool down = port->status.attributes[ATTRIBUTE_STATE] == PORT_DOWN;

	for (size_t id = 0; !self->described && id < PMA_FIELD_COUNT; id++)
		describe_field(self, visit, id);
	self->described = true;
	if (self->returns != visit->device->returns)
		self->may_have_alarm = UINT32_MAX;
	self->returns = visit->device->returns;
	port->flapped = false;
	if (!self->wanted)
		return;

	if (port->changed)
		self->read_ns = 0;
	/* A down port's totals are repeated between readings, so that its series do not lapse. */
	if (!down || !port->status.has_raw || visit_minute_passed(visit, self->read_ns))
		take_reading(self, visit);
	else
		self->current &= ~fields_saturated(self);
	publish(self, visit);
}

static void close_pma(void *state, struct visit *visit)
{
	struct pma_counters *self = state;

	pma_mads_close(&self->mads, visit);
	pma_files_close(&self->files, visit);
}

const struct source pma_source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct pma_counters),
	.read = read_pma,
	.close = close_pma,
};
