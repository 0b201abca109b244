/* SPDX-License-Identifier: MIT */
/* Whether the devices and ports that should be there are. */
#include "../checks.h"

#include <string.h>

#include "../quantities.h"
#include "port_group.h"

#define LOOK_FOR_ADAPTER \
	"see whether lspci still lists the adapter, and what the kernel's log says of it"

static const struct adapter_facts *remembered_adapter(const struct history *history,
						      const char *name)
{
	for (size_t i = 0; i < history->count; i++)
		if (strcmp(history->ports[i].device.shown, name) == 0)
			return &history->ports[i].adapter;
	return NULL;
}

static void find_about_device(struct examination *exam, const struct notice *notice,
			      enum health severity, const char *fix)
{
	struct finding *finding = find_in_notice(exam, severity, notice);

	finding->adapter = remembered_adapter(exam->evidence->history, finding->subject.text);
	exam->named_losses += severity != HEALTH_OK;
	advise(finding, "%s", severity == HEALTH_OK ? "" : fix);
}

void check_stuck_devices(struct examination *exam, const struct notice *notice)
{
	if (notice->family == &self_families[SELF_STUCK_DEVICES] &&
	    notice->severity == SEVERITY_FAILURE)
		find_about_device(
			exam, notice, HEALTH_CRITICAL,
			"see the kernel's log for the firmware's errors; the adapter may need a reset, which ends its jobs");
}

/* The core only warns of a virtual function, which is handed to guests as a matter of course. */
void check_departures(struct examination *exam, const struct notice *notice)
{
	if (notice->family == &self_families[SELF_DEVICES])
		find_about_device(exam, notice,
				  notice->severity == SEVERITY_FAILURE ? HEALTH_CRITICAL
								       : HEALTH_OK,
				  LOOK_FOR_ADAPTER);
}

static bool went_just_now(const struct examination *exam, const struct port_history *known)
{
	for (size_t i = 0; i < exam->verdict->count; i++)
		if (strcmp(exam->verdict->findings[i].subject.text, known->device.shown) == 0)
			return true;
	return false;
}

/* With a profile, memory only tells which port the missing one is. */
void check_remembered_ports(struct examination *exam)
{
	const struct evidence *evidence = exam->evidence;
	const struct history *history = evidence->history;
	bool is_needed = !evidence->profile->port_count || exam->lacks_expected_port;

	/* A device that was stuck from the start has shown no port, whatever it is called now. */
	if (!exam->are_devices_listed || evidence->inventory->stuck_devices)
		return;
	for (size_t i = 0; i < history->count; i++) {
		const struct port_history *known = &history->ports[i];
		struct subject subject =
			subject_of_port(&known->device, (unsigned int)known->number);
		struct finding *finding;

		if (known->registration || known->is_transient || !known->was_used ||
		    went_just_now(exam, known) ||
		    !options_select_port(evidence->options, &known->device, subject.port))
			continue;
		finding = find(exam, is_needed ? HEALTH_CRITICAL : HEALTH_OK, NULL,
			       "the port is gone; it was in use, and last seen %s ago%s%s",
			       duration_text(history->now_ms - known->seen_ms).text,
			       known->adapter.pci_address[0] ? " at " : "",
			       known->adapter.pci_address);
		finding->subject = subject_title(&subject);
		finding->adapter = &known->adapter;
		exam->named_losses += is_needed;
		advise(finding, LOOK_FOR_ADAPTER
		       "; if it was removed on purpose, delete the state file, which erases all ports' history");
	}
}

/* An adapter that has dropped off its bus leaves no port to be called down. */
static void require_match(struct examination *exam, const char *flag, const struct matcher *name,
			  enum health severity)
{
	bool is_missing = severity == HEALTH_CRITICAL;
	struct finding *finding;

	if (inventory_has_match(exam->evidence->inventory, name))
		return;
	finding = find(exam, severity, NULL, "no %sport matches %s %s",
		       is_missing ? "" : "selected ", flag, name->text);
	finding->blame = is_missing ? BLAME_HARDWARE : BLAME_MONITOR;
	advise(finding, "%s",
	       is_missing ? "check the name against `rdmastat`; " LOOK_FOR_ADAPTER
			  : "select its ports with --port too, or leave it out");
}

void check_named_ports(struct examination *exam)
{
	const struct options *options = exam->evidence->options;
	const struct port_settings *settings = port_settings_of(options);

	/* A stuck device's ports are not known, and it is critical already. */
	if (!exam->are_devices_listed || exam->evidence->inventory->stuck_devices)
		return;
	for (size_t i = 0; !options->ports.inverted && i < options->ports.count; i++)
		require_match(exam, "--port", &options->ports.matchers[i], HEALTH_CRITICAL);
	for (size_t i = 0; i < settings->expected_rate_count; i++) {
		const struct matcher *name = &settings->expected_rates[i].port;

		/* An expression may be for ports that are missing, or for ones that are left out.
		 */
		if (name->is_regex && options->ports.count)
			require_match(exam, "--expect-rate", name, HEALTH_UNKNOWN);
		else
			require_match(exam, "--expect-rate", name,
				      name_is_left_out(options, name) ? HEALTH_OK
								      : HEALTH_CRITICAL);
	}
}

void check_absent_ports(struct examination *exam, const struct shortfall *shortfall)
{
	struct finding *finding;

	if (shortfall->kind != SHORTFALL_ABSENT)
		return;
	finding = find(exam, HEALTH_CRITICAL, NULL, "%s", shortfall->text);
	finding->is_consequence = shortfall->count <= exam->named_losses;
	exam->named_losses -= MIN_OF(shortfall->count, exam->named_losses);
	advise(finding, "%s%s",
	       exam->evidence->options->ports.count
		       ? "the profile counts only the ports that --port selects; "
		       : "",
	       shortfall->has_candidates
		       ? "compare `rdmastat` with a healthy node's, and check the cable of the port that should be up"
		       : "compare `rdmastat` with a healthy node's; " LOOK_FOR_ADAPTER);
}

void check_any_port(struct examination *exam)
{
	const struct options *options = exam->evidence->options;
	const struct inventory *inventory = exam->evidence->inventory;
	uint64_t devices = 0;

	for_each_port(port, inventory)
		if (port->status.kind != PORT_KIND_MANAGEMENT ||
		    (options->ports.count && !options->ports.inverted))
			return;
	if (!store_count_devices(exam->evidence->store, &devices) || inventory->stuck_devices)
		return;
	if (inventory->count)
		advise(find(exam, HEALTH_CRITICAL, NULL, "no RDMA port is part of the fabric"),
		       LOOK_FOR_ADAPTER);
	else if (devices)
		advise(find(exam, HEALTH_CRITICAL, NULL, "no RDMA port can be read"),
		       SEE_KERNEL_LOG);
	else if (options->ports.inverted && options->ports.count)
		advise(find(exam, HEALTH_CRITICAL, NULL,
			    "there is no RDMA port but those that are ignored"),
		       "check --port against `rdmastat`");
	else if (!options->ports.count)
		advise(find(exam, HEALTH_CRITICAL, NULL, "no RDMA device in %s/class/infiniband",
			    options->sysfs_root),
		       "load the adapter's RDMA driver, as with: modprobe mlx5_ib");
}

void check_extra_port(struct examination *exam, const struct seen_port *port)
{
	if (exam->evidence->profile->port_count && !port->is_expected &&
	    port_is_active(&port->status) && !seen_port_is_virtual(port) &&
	    port->status.kind != PORT_KIND_MANAGEMENT)
		find(exam, HEALTH_OK, port,
		     "the port is active, but the profile does not count on it")
			->is_detail = false;
}
