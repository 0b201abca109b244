/* SPDX-License-Identifier: MIT */
/* AER totals. An error is counted where it was seen, so both ends of the adapter's link are read.
 */
#include "sources.h"

#include <inttypes.h>
#include <string.h>

#include "alarm_levels.h"

/* The first reading gives all that the kernel has counted; a part that joins later only its rise.
 */
static int add_part(struct error_total *total, size_t position, const struct pci_function *function,
		    enum aer_severity severity, const struct visit *visit)
{
	struct error_part *part = &total->parts[position];
	struct sysfs_dir dir = function_dir(visit, function);
	uint64_t raw, step;
	int status = pci_read_errors(&dir, severity, &raw);

	if (status)
		return status;
	if (strcmp(part->address, function->address) != 0)
		part->track = (struct ledger_track){ 0 };
	text_copy(part->address, sizeof(part->address), function->address);
	step = ledger_track_step(&part->track, (struct ledger_rule){ 0 }, raw);
	total->total += total->started ? step : raw;
	return 0;
}

static void notify(struct error_total *total, const struct family *family,
		   enum aer_severity severity, struct visit *visit)
{
	struct sysfs_dir root = visit_root_dir(visit, "");
	struct metric metric = { family, NULL };

	if (!rise_alarm_take(&total->alarm, total->total, true,
			     severity == AER_CORRECTABLE ? PCIE_CORRECTABLE_LEVEL : 1,
			     visit->now_ns))
		return;
	if (!total->alarm.is_raised)
		visit_end_alarm(visit, visit_subject(visit), metric, "%s no longer rises",
				family->name);
	else if (!pci_bus_is_virtual(&root))
		visit_notify(visit, severity == AER_FATAL ? SEVERITY_FAILURE : SEVERITY_WARNING,
			     visit_subject(visit), metric, "%s rose by %" PRIu64, family->name,
			     total->alarm.count);
}

static void read_total(struct error_total *total, const struct family *family,
		       enum aer_severity severity, const struct pci_function *functions,
		       size_t count, struct visit *visit)
{
	int status;

	/* Another device reports what these count meanwhile. */
	memset(total->parts + count, 0, (ARRAY_SIZE(total->parts) - count) * sizeof(*total->parts));
	if (count == 0 && total->alarm.is_raised)
		notify(total, family, severity, visit);
	if (count == 0 || !visit_wants(visit, family))
		return;
	status = add_part(total, 0, functions, severity, visit);
	/* Without AER the files are absent. */
	if (status && total->started)
		fault_raise(&total->fault, visit, "cannot read %s: %s", family->name,
			    errno_text(status));
	if (status)
		return;
	fault_clear(&total->fault, visit, "reading %s", family->name);
	for (size_t i = 1; i < count; i++)
		add_part(total, i, &functions[i], severity, visit);
	total->started = true;
	visit_add(visit, family, total->total);
	notify(total, family, severity, visit);
}

void pcie_errors_read(struct pcie_errors *self, const struct topology *topology,
		      struct visit *visit)
{
	bool has_function = topology_is_first_on_function(visit);
	bool has_link = has_function && topology->depth > topology->edge + 1 &&
			topology_is_first_on_link(topology, visit);
	const struct {
		const struct pci_function *functions;
		size_t count;
	} places[] = {
		[AT_FUNCTION] = { topology->functions,
				  has_function ? topology->function_count : 0 },
		[AT_OWN_SWITCH] = { &topology->chain[topology->edge], has_link && topology->edge },
		[AT_BRIDGE] = { &topology->chain[topology->edge + 1], has_link },
	};
	uint64_t began_ns = visit_heard(visit);

	for (size_t place = 0; place < ERROR_PLACE_COUNT; place++)
		for (enum aer_severity severity = 0; severity < AER_SEVERITY_COUNT; severity++)
			read_total(&self->totals[place][severity],
				   &pcie_families[PCIE_ERRORS(place, severity)], severity,
				   places[place].functions, places[place].count, visit);
	visit_counted(visit, (struct time_span){ began_ns, visit_heard(visit) });
}
