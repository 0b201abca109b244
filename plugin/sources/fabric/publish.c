/* SPDX-License-Identifier: MIT */
/* A reading as samples. What a clean port would only repeat is left out, for there are many ports.
 */
#include "caution.h"
#include "fabric.h"
#include "names.h"

/* What "fabric-" and "-port254" leave of an instance. */
#define SAFE_NODE_NAME_SIZE (FLAT_NAME_SIZE - 15)

static void describe(struct pma_description *description, struct family *saturation,
		     const struct catalog *catalog, size_t id)
{
	pma_describe(description, catalog, "", id);
	description->family = *description->metric.family;
	*saturation = *description->saturation.family;
	description->family.scope = saturation->scope = SCOPE_SWITCH_PORT;
	description->metric.family = &description->family;
	description->saturation.family = saturation;
}

void series_describe(struct fabric_series *series, const struct visit *visit)
{
	const struct options *options = visit->context->options;

	for (uint32_t fields = REMOTE_FIELDS; fields; fields &= fields - 1) {
		size_t id = (size_t)__builtin_ctz(fields);
		struct pma_description *description = &series->descriptions[id];

		describe(description, &series->saturation, options->catalog, id);
		if (family_role(&description->family) == ROLE_FAULT)
			series->faults |= PMA_BIT(id);
		if (!options_select_metric(options, description->metric))
			continue;
		series->published |= PMA_BIT(id);
		if (pma_flag_is_selected(options, description->saturation))
			series->flagged |= PMA_BIT(id);
	}
	for (size_t i = 0; i < FABRIC_FAMILY_COUNT; i++)
		series->families |= (uint64_t)visit_wants(visit, &fabric_families[i]) << i;
	series->gives_zeros = options->counters.count && !options->counters.inverted;
	series->is_described = true;
}

void series_list(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	for (uint32_t fields = REMOTE_FIELDS; fields; fields &= fields - 1) {
		size_t id = (size_t)__builtin_ctz(fields);
		struct pma_description description;
		struct family saturation;

		describe(&description, &saturation, catalog, id);
		visit(arg,
		      &(struct family_entry){ .metric = description.metric,
					      .other_names = { pma_fields[id].name,
							       pma_fields[id].standard_name } });
		visit(arg, &(struct family_entry){ .metric = description.saturation });
	}
}

/* One subject's samples. */
struct giving {
	const struct fabric *fabric;
	const struct outlet *outlet;
	/* For FEC, which is read in turns. */
	struct outlet slow_outlet;
	struct subject subject;
	uint64_t read_ns;
	uint64_t switches;
	uint64_t ports;
	uint64_t silent_peers;
};

static void give_value(const struct giving *giving, const struct outlet *outlet, size_t family,
		       union value value)
{
	if (fabric_wants(giving->fabric, family, 1))
		outlet_sample(outlet, &giving->subject,
			      (struct metric){ &fabric_families[family], NULL }, value,
			      giving->read_ns);
}

static void give(const struct giving *giving, size_t family, uint64_t value)
{
	give_value(giving, giving->outlet, family, (union value){ value });
}

static void give_far_end(const struct giving *giving, const struct fabric_port *far)
{
	const struct family *family = &fabric_families[FABRIC_LINK];
	char guid[GUID_TEXT_SIZE], port[4], filled[COUNTER_NAME_SIZE], flat[FLAT_NAME_SIZE];
	struct label_values labels = {
		.values = { [LINK_PEER_NODE] = far->node->name,
			    [LINK_PEER_PORT] = port,
			    [LINK_PEER_GUID] = guid },
		.name = family->name,
		.flat = flat,
	};

	if (!fabric_wants(giving->fabric, FABRIC_LINK, 1))
		return;
	text_format(guid, sizeof(guid), GUID_FORMAT, far->node->identity.guid);
	text_format(port, sizeof(port), "%u", far->number);
	template_fill(filled, sizeof(filled), family->flat, family->labels, labels.values);
	name_reduce(flat, sizeof(flat), filled, false);
	outlet_sample(giving->outlet, &giving->subject, (struct metric){ family, &labels },
		      (union value){ 1 }, giving->read_ns);
}

static void give_state(const struct giving *giving, const struct fabric_port *port)
{
	struct link_rate rate = port->info.rate, enabled = port_enabled_rate(port);
	bool is_degraded = link_bits_per_second(rate) < link_bits_per_second(enabled);

	give(giving, FABRIC_STATE, port->info.state);
	if (port->info.physical_state != PHYSICAL_STATE_LINK_UP ||
	    giving->fabric->series.gives_zeros)
		give(giving, FABRIC_PHYS_STATE, port->info.physical_state);
	if (!rate.lanes)
		return;
	give(giving, FABRIC_LINK_RATE, link_bits_per_second(rate));
	if (enabled.lanes)
		give(giving, FABRIC_LINK_DEGRADED, is_degraded);
	if (is_degraded || giving->fabric->series.gives_zeros)
		give(giving, FABRIC_LINK_LANES, rate.lanes);
	if (!is_degraded)
		return;
	give(giving, FABRIC_ENABLED_RATE, link_bits_per_second(enabled));
	give(giving, FABRIC_ENABLED_LANES, enabled.lanes);
}

static void give_totals(const struct giving *giving, const struct remote_totals *totals)
{
	const struct fabric_series *series = &giving->fabric->series;
	uint64_t errors = 0;

	for (uint32_t fields = REMOTE_FIELDS; fields; fields &= fields - 1) {
		size_t id = (size_t)__builtin_ctz(fields);
		const struct pma_description *description = &series->descriptions[id];
		uint64_t total = remote_total(totals, id) * description->info.scale;
		bool is_always_given =
			pma_is_traffic(id) || id == PMA_XMIT_WAIT || series->gives_zeros;

		if (series->faults & PMA_BIT(id))
			errors += total;
		if (totals->current & series->published & PMA_BIT(id) && (total || is_always_given))
			outlet_sample(giving->outlet, &giving->subject, description->metric,
				      (union value){ total }, giving->read_ns);
		if (totals->ever_saturated & series->flagged & PMA_BIT(id))
			outlet_sample(giving->outlet, &giving->subject, description->saturation,
				      (union value){ !!(totals->saturated & PMA_BIT(id)) },
				      giving->read_ns);
	}
	give(giving, FABRIC_ERRORS, errors);
}

/* Without an @outlet it gives none. Returns how many are stuck at their ceiling. */
static unsigned int give_sides(const struct giving *giving, const struct outlet *outlet,
			       size_t family, const struct side_counter sides[], size_t count)
{
	unsigned int saturated = 0;

	for (const struct side_counter *side = sides; count--; side++, family++) {
		bool is_always_given = family == FABRIC_FEC + PMA_FEC_CORRECTED ||
				       giving->fabric->series.gives_zeros;

		saturated += side->track.at_ceiling;
		if (outlet && side->track.known && !side->track.at_ceiling &&
		    (side->total || is_always_given))
			give_value(giving, outlet, family, (union value){ side->total });
	}
	return saturated;
}

static void give_counters(const struct giving *giving, const struct fabric_port *port)
{
	const struct port_counters *counters = port->counters;
	const struct fabric_node *node = port->node;
	unsigned int saturated = (unsigned int)__builtin_popcount(counters->totals.saturated);
	double share =
		wait_share(&node->identity, port->info.rate,
			   node->poll->tick_bytes[port->info.rate.speed], counters->wait_rate);

	give_totals(giving, &counters->totals);
	if (share >= 0 && !port->is_stale)
		give_value(giving, giving->outlet, FABRIC_WAIT_SHARE,
			   (union value){ .real = share });
	if (counters->causes)
		saturated += give_sides(giving, giving->outlet, FABRIC_RCV_ERROR_CAUSES,
					counters->causes, CAUSE_COUNT);
	saturated += give_sides(
		giving, counters->fec_cycle == counters->read_cycle ? &giving->slow_outlet : NULL,
		FABRIC_FEC, counters->fec, PMA_FEC_COUNT);
	if (saturated || counters->totals.ever_saturated || giving->fabric->series.gives_zeros)
		give(giving, FABRIC_SATURATED_COUNTERS, saturated);
}

static void give_port(struct giving *giving, const struct fabric_port *port)
{
	const struct topology *topology = &giving->fabric->topology;
	bool was_read = port->counters && port->counters->read_cycle == topology->cycle;

	giving->ports++;
	giving->silent_peers += port->is_unanswered;
	giving->subject.port = port->number;
	giving->read_ns = was_read ? port->counters->read_ns : topology->now_ns;
	if (port->far)
		give_far_end(giving, port->far);
	if (port->is_unanswered)
		give(giving, FABRIC_PEER_SILENT, 1);
	/* It is link_downed that vouches for a state which was read earlier. */
	if (!was_read)
		return;
	if (!port->is_stale)
		give_state(giving, port);
	give_counters(giving, port);
}

static void give_switch(struct giving *giving, struct fabric_node *node)
{
	char guid[GUID_TEXT_SIZE], safe_name[SAFE_NODE_NAME_SIZE];

	text_format(guid, sizeof(guid), GUID_FORMAT, node->identity.guid);
	name_reduce(safe_name, sizeof(safe_name), node->name, false);
	giving->switches++;
	giving->subject = (struct subject){ .scope = SCOPE_SWITCH,
					    .node_guid = guid,
					    .node_name = node->name,
					    .safe_name = safe_name };
	giving->read_ns = node->topology->now_ns;
	give(giving, FABRIC_SWITCH_SILENT,
	     !node->poll || node->poll->read_cycle != node->topology->cycle);
	give(giving, FABRIC_SWITCH_LOSSY, node_is_lossy(node));
	give(giving, FABRIC_LOST_MADS, node->lost_mads);
	giving->subject.scope = SCOPE_SWITCH_PORT;
	for_each_node_port(port, node)
		if (port->is_cabled)
			give_port(giving, port);
	giving->subject = (struct subject){ 0 };
}

static uint64_t mads_sent(const struct fabric *fabric, enum mad_class class)
{
	return fabric->sent_before[class] +
	       (fabric->engine ? mad_engine_sent(fabric->engine, class) : 0);
}

void fabric_publish(void *state, const struct outlet *outlet)
{
	const struct fabric *fabric = state;
	struct giving giving = { .fabric = fabric, .outlet = outlet, .slow_outlet = *outlet };

	giving.slow_outlet.interval_ns *= rounds_fec_period(fabric);
	for_each_node(node, &fabric->topology)
		if (fabric->is_readable && node->is_in_shard)
			give_switch(&giving, node);
	giving.subject = (struct subject){ .scope = SCOPE_HOST, .safe_name = "fabric" };
	giving.read_ns = fabric->topology.now_ns;
	if (fabric->is_readable) {
		give(&giving, FABRIC_SWITCHES, giving.switches);
		give(&giving, FABRIC_PORTS, giving.ports);
		give(&giving, FABRIC_SILENT_PEERS, giving.silent_peers);
		give(&giving, FABRIC_READING_TIME, fabric->reading_ns / 1000);
	}
	give(&giving, FABRIC_SMPS_SENT, mads_sent(fabric, MAD_SMP));
	give(&giving, FABRIC_PMA_MADS_SENT, mads_sent(fabric, MAD_PMA));
	give(&giving, FABRIC_UNREADABLE, !fabric->is_readable);
}
