/* SPDX-License-Identifier: MIT */
/* The group optics: the module in each port's cage, and its values against its own thresholds. */
#include <errno.h>
#include <net/if.h>
#include <string.h>

#include "../port_interfaces.h"
#include "ranges.h"
#include "saved_module.h"

static const char missing_capability[] =
	"reading a module needs CAP_NET_ADMIN; run as root, or give the service that capability";

const char *const monitor_names[] = { "temperature", "supply", "bias", "tx_power", "rx_power" };
static const char *const lane_names[MAX_LANES] = { "1", "2", "3", "4", "5", "6", "7", "8" };

static const struct {
	const char *name;
	const char *unit;
} wording[MONITOR_COUNT] = {
	[MONITOR_TEMPERATURE] = { "temperature", "C" },
	[MONITOR_SUPPLY] = { "supply", "V" },
	[MONITOR_BIAS] = { "laser bias", "mA" },
	[MONITOR_TX_POWER] = { "transmitted light", "mW" },
	[MONITOR_RX_POWER] = { "received light", "mW" },
};

static bool is_among(const char *word, const char *const words[], size_t count)
{
	while (count && strcmp(words[count - 1], word) != 0)
		count--;
	return count;
}

static bool is_lane(const char *const values[])
{
	return is_among(values[0], lane_names, MAX_LANES);
}

static bool is_module_monitor(const char *const values[])
{
	return is_among(values[0], monitor_names, FIRST_LANE_MONITOR);
}

static bool is_lane_monitor(const char *const values[])
{
	return is_among(values[0], monitor_names + FIRST_LANE_MONITOR,
			MONITOR_COUNT - FIRST_LANE_MONITOR) &&
	       is_lane(values + 1);
}

#define GAUGE(own_name, text)                                                        \
	.name = (own_name), .help = (text), .scope = SCOPE_PORT, .type = TYPE_GAUGE, \
	.blame = BLAME_HARDWARE, .is_real = true
#define BY_LANE(own_name, text)                                                               \
	GAUGE(own_name, text), .labels = LABELS("lane", MEMBER_LABEL), .has_values = is_lane, \
			       .flat = own_name "_lane{lane}"
#define OUT_OF_RANGE                 \
	GAUGE("optics_out_of_range", \
	      "0 within the module's own thresholds, 1 above its warning and 2 above its alarm, and -1 and -2 below them.")

const struct family optics_families[] = {
	[MONITOR_TEMPERATURE] = { GAUGE("optics_temperature", "The temperature inside the module."), .unit = UNIT_CELSIUS, .labels = LABELS(MEMBER_LABEL), .prometheus_name = "temperature_celsius", },
	[MONITOR_SUPPLY] = { GAUGE("optics_supply", "The module's supply voltage."), .unit = UNIT_VOLTS, .labels = LABELS(MEMBER_LABEL), .prometheus_name = "supply_volts", },
	[MONITOR_BIAS] = { BY_LANE("optics_bias", "The bias current of the lane's laser."), .unit = UNIT_MILLIAMPERES, .prometheus_name = "bias_amperes", },
	[MONITOR_TX_POWER] = { BY_LANE("optics_tx_power", "The light that the lane sends."), .unit = UNIT_MILLIWATTS, .prometheus_name = "tx_power_watts", },
	[MONITOR_RX_POWER] = { BY_LANE("optics_rx_power", "The light that the lane receives."), .unit = UNIT_MILLIWATTS, .prometheus_name = "rx_power_watts", },
	[OPTICS_INFO] = { .name = "optics_info", .help = "The vendor, part number and serial number of the module or cable.", .scope = SCOPE_PORT, .type = TYPE_INFO, .labels = LABELS("vendor", "part", "serial", MEMBER_LABEL), .flat = "optics_{vendor}_{part}_{serial}", },
	[OPTICS_MODULE_OUT_OF_RANGE] = { OUT_OF_RANGE, .labels = LABELS("monitor", MEMBER_LABEL), .has_values = is_module_monitor, .flat = "optics_out_of_range_{monitor}", },
	[OPTICS_LANE_OUT_OF_RANGE] = { OUT_OF_RANGE, .labels = LABELS("monitor", "lane", MEMBER_LABEL), .has_values = is_lane_monitor, .flat = "optics_out_of_range_{monitor}_lane{lane}", },
};

/* Each value has two series, itself and its level. The module's identity comes after them. */
#define INFO_SERIES ((size_t)2 * MONITOR_COUNT * MAX_LANES)

static size_t value_series(enum monitor monitor, size_t lane)
{
	return 2 * ((size_t)monitor * MAX_LANES + lane);
}

static size_t level_series(enum monitor monitor, size_t lane)
{
	return value_series(monitor, lane) + 1;
}

struct optics {
	struct module module;
	struct lane_history history;
	/* As it was when the module was about to be read. */
	struct link_state link;
	uint64_t carrier_changes;
	/* When it last answered, there was a module. */
	bool is_fitted;
	bool is_forbidden;
	struct fault empty_cage;
};

static struct sysfs_dir directory_of(const struct port_interface *interface,
				     char path[INTERFACE_PATH_SIZE])
{
	return interface_dir(interface->options->sysfs_root, interface->id.name, path);
}

static struct link_state read_link(const struct port_interface *interface)
{
	char path[INTERFACE_PATH_SIZE], operstate[32];
	struct sysfs_dir dir = directory_of(interface, path);
	uint64_t flags;

	return (struct link_state){
		.is_switched_off =
			sysfs_read_number(&dir, "flags", &flags) == 0 && !(flags & IFF_UP),
		.has_carrier =
			sysfs_read_text(&dir, "operstate", operstate, sizeof(operstate)) == 0 &&
			strcmp(operstate, "up") == 0,
	};
}

static bool prepare(struct port_interface *interface, struct visit *visit)
{
	struct optics *self = interface->state;
	char path[INTERFACE_PATH_SIZE];
	struct sysfs_dir dir = directory_of(interface, path);
	uint64_t changes = 0;

	if (self->is_forbidden)
		return false;
	if (interface->is_replaced)
		*self = (struct optics){ 0 };
	/* A link that comes up is news of a module, which need not wait out a pause of hours. */
	sysfs_read_number(&dir, "carrier_changes", &changes);
	if (changes != self->carrier_changes)
		self->empty_cage = (struct fault){ 0 };
	self->carrier_changes = changes;
	if (visit->context->is_live && !fault_allows_try(&self->empty_cage))
		return false;
	self->link = read_link(interface);
	return true;
}

static int read_cage(struct optics *self, const struct cage *cage)
{
	int status = module_read(&self->module, cage);

	/* A module that still carries a link has not been pulled. */
	if (status == -NO_MODULE && self->is_fitted && self->link.has_carrier)
		return -EIO;
	if (status && status != -NO_MODULE)
		return status;
	self->is_fitted = status == 0;
	return 0;
}

static int ask(struct port_interface *interface, const struct lock_tools *tools)
{
	struct live_cage live = { tools->ethtool, &interface->id };

	return read_cage(interface->state,
			 &(struct cage){ live_cage_read, &live, interface->driver });
}

static int replay(struct port_interface *interface, const struct sysfs_dir *dir)
{
	char text[SAVED_MODULE_SIZE + 1];
	int length = sysfs_read_bytes(dir, SAVED_MODULE, text, sizeof(text));

	if (length < 0)
		return length;
	if (length > SAVED_MODULE_SIZE)
		return -EFBIG;
	text[length] = '\0';
	return read_cage(interface->state,
			 &(struct cage){ saved_module_read, text, interface->driver });
}

struct title {
	char text[64];
};

static struct title title_of(enum monitor monitor, size_t lane)
{
	struct title title;
	bool by_lane = monitor >= FIRST_LANE_MONITOR;

	text_format(title.text, sizeof(title.text), "the module's %s%s%s", wording[monitor].name,
		    by_lane ? " on lane " : "", by_lane ? lane_names[lane] : "");
	return title;
}

static void notify(struct port_interface *interface, struct visit *visit,
		   const struct monitor_values *values, enum monitor monitor, size_t lane,
		   enum range_level level)
{
	const struct optics *self = interface->state;
	const char *unit = wording[monitor].unit;
	size_t series = level_series(monitor, lane);
	double value = values->values[lane];

	if (level == IN_RANGE)
		interface_set_alarm(interface, visit, series, SEVERITY_OKAY,
				    "%s is back in range: %.4g %s", title_of(monitor, lane).text,
				    value, unit);
	/* As for the link itself: a port that has never been up may not be meant to be. */
	else if (monitor != MONITOR_RX_POWER || value > DARKNESS || self->history.had_carrier)
		interface_set_alarm(interface, visit, series, SEVERITY_WARNING,
				    "%s is %.4g %s, %s its %s threshold of %.4g %s",
				    title_of(monitor, lane).text, value, unit,
				    level < IN_RANGE ? "below" : "above",
				    level == BELOW_ALARM || level == ABOVE_ALARM ? "alarm"
										 : "warning",
				    ranges_threshold(values, level), unit);
}

/* Returns whether the value exists and was judged. */
static bool publish_value(struct port_interface *interface, struct visit *visit,
			  const struct module_report *report, enum monitor monitor, size_t lane)
{
	const struct monitor_values *values = &report->monitors[monitor];
	const char *const labels[] = { monitor_names[monitor], lane_names[lane] };
	size_t family = monitor < FIRST_LANE_MONITOR ? OPTICS_MODULE_OUT_OF_RANGE
						     : OPTICS_LANE_OUT_OF_RANGE;
	enum range_level level;

	if (!(values->lanes & LANE_BIT(lane)))
		return false;
	interface_publish(interface, visit, value_series(monitor, lane), &optics_families[monitor],
			  &lane_names[lane], (union value){ .real = values->values[lane] });
	if (!ranges_judge(report, monitor, lane, &level))
		return false;
	interface_publish(interface, visit, level_series(monitor, lane), &optics_families[family],
			  labels, (union value){ .real = level });
	notify(interface, visit, values, monitor, lane, level);
	return true;
}

/* An alarm about a value that @report lacks is ended, and @why says why. */
static void publish_values(struct port_interface *interface, struct visit *visit,
			   const struct module_report *report, const char *why)
{
	for (enum monitor monitor = 0; monitor < MONITOR_COUNT; monitor++)
		for (size_t lane = 0; lane < MAX_LANES; lane++)
			if (!publish_value(interface, visit, report, monitor, lane))
				interface_set_alarm(interface, visit, level_series(monitor, lane),
						    SEVERITY_OKAY, "%s is no longer judged: %s",
						    title_of(monitor, lane).text, why);
}

static void publish_module(struct port_interface *interface, struct visit *visit)
{
	struct optics *self = interface->state;
	const struct module *module = &self->module;
	struct module_report report = module->report;
	struct link_state link = read_link(interface);

	if (module->is_new)
		self->history = (struct lane_history){ 0 };
	if (module->is_new && module->page_error)
		visit_log(
			visit, SEVERITY_WARNING,
			"cannot read all pages of the module of %s, so thresholds or values are missing: %s",
			interface->id.name, errno_text(module->page_error));
	/* The link may have changed while the module was read. */
	link.has_carrier &= self->link.has_carrier;
	link.is_switched_off |= self->link.is_switched_off;
	ranges_select(&report, link, &self->history);
	interface_publish(interface, visit, INFO_SERIES, &optics_families[OPTICS_INFO],
			  (const char *const[]){ report.vendor, report.part, report.serial },
			  (union value){ .integer = 1 });
	publish_values(interface, visit, &report,
		       module->is_new ? "the module was replaced"
				      : "it is switched off or not in use");
}

static void publish(struct port_interface *interface, struct visit *visit)
{
	static const struct module_report nothing;
	struct optics *self = interface->state;
	int status = interface->work.result;

	if (status == -EPERM || status == -EACCES) {
		self->is_forbidden = true;
		visit_lacks(visit, missing_capability);
	} else if (status == -EPROTONOSUPPORT) {
		self->is_forbidden = true;
		visit_lacks(visit, "reading a module needs Linux 5.13 or later");
	} else if (status == 0 && self->is_fitted) {
		self->empty_cage = (struct fault){ 0 };
		publish_module(interface, visit);
	} else if (status == 0) {
		fault_back_off(&self->empty_cage);
		publish_values(interface, visit, &nothing, "the cage is empty");
	}
}

static const struct interface_reader reader = {
	.what = "the module",
	.lock = LOCK_RTNL,
	.state_size = sizeof(struct optics),
	.series_count = INFO_SERIES + 1,
	.prepare = prepare,
	.ask = ask,
	.replay = replay,
	.publish = publish,
};

static void read_port(void *state, struct visit *visit)
{
	/* No driver reaches the module of an InfiniBand port. */
	if (visit->port->status.link_layer != LINK_INFINIBAND)
		port_interfaces_read(state, visit, &reader);
}

static const struct source source = {
	.scope = SCOPE_PORT,
	.state_size = sizeof(struct port_interfaces),
	.read = read_port,
	.close = port_interfaces_close,
};

const struct group optics_group = {
	.name = "optics",
	.help = "The identity of each Ethernet port's module or cable, and its temperature, supply, bias and light against its own thresholds. It needs CAP_NET_ADMIN.",
	.default_interval_ns = 5 * NS_PER_MINUTE,
	.budget_ns = NS_PER_SECOND,
	SOURCES(&source),
	FAMILIES(optics_families),
};
