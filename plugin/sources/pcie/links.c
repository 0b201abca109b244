/* SPDX-License-Identifier: MIT */
/* The links from an adapter up to its root port: the slowest, and any that could do better. */
#include "sources.h"

#define MODE_TEXT_SIZE 32
/* Up to this rate of a lane, InfiniBand's includes the two bits in ten that its encoding takes. */
#define QDR_LANE_RATE UINT64_C(10000000000)

struct link {
	const struct pci_function *lower;
	/* NULL if it cannot be seen. */
	const struct pci_function *upper;
	struct pci_mode actual;
	struct pci_mode lower_best;
	struct pci_mode upper_best;
};

/* In rising order of what it means for the whole way. */
enum verdict {
	SOUND,
	UNKNOWN,
	DEGRADED
};

struct survey {
	struct link own;
	/* Of those whose bandwidth is known, and of the degraded ones. */
	struct link slowest;
	struct link worst;
	bool knows_every_bandwidth;
	enum verdict verdict;
};

static struct link read_link(const struct topology *topology, size_t position,
			     const struct visit *visit)
{
	struct link link = { .lower = &topology->chain[position] };
	struct sysfs_dir dir = function_dir(visit, link.lower);

	link.actual = pci_read_current_mode(&dir);
	link.lower_best = pci_read_best_mode(&dir);
	if (position + 1 < topology->depth) {
		link.upper = link.lower + 1;
		dir = function_dir(visit, link.upper);
		link.upper_best = pci_read_best_mode(&dir);
	}
	return link;
}

/* What reaches the limit of either end is sound, whatever the other could do. */
static enum verdict judge_measure(uint32_t actual, uint32_t lower_best, uint32_t upper_best)
{
	if ((lower_best && actual >= lower_best) || (upper_best && actual >= upper_best))
		return SOUND;
	return actual && lower_best && upper_best ? DEGRADED : UNKNOWN;
}

static enum verdict judge_link(const struct link *link)
{
	enum verdict speed =
		judge_measure(link->actual.megatransfers, link->lower_best.megatransfers,
			      link->upper_best.megatransfers);
	enum verdict width =
		judge_measure(link->actual.lanes, link->lower_best.lanes, link->upper_best.lanes);

	/* There may be more links above one whose upper end is hidden. */
	return link->upper ? MAX_OF(speed, width) : UNKNOWN;
}

static void keep_slower(struct link *kept, const struct link *link)
{
	if (!kept->lower || pci_bandwidth(link->actual) < pci_bandwidth(kept->actual))
		*kept = *link;
}

static struct survey survey_links(const struct topology *topology, const struct visit *visit)
{
	struct survey survey = { .knows_every_bandwidth = true };

	for (size_t position = topology->edge; position < topology->depth; position += 2) {
		struct link link = read_link(topology, position, visit);
		enum verdict verdict = judge_link(&link);

		if (position == topology->edge)
			survey.own = link;
		if (pci_bandwidth(link.actual))
			keep_slower(&survey.slowest, &link);
		if (verdict == DEGRADED)
			keep_slower(&survey.worst, &link);
		survey.knows_every_bandwidth &= link.upper && pci_bandwidth(link.actual);
		survey.verdict = MAX_OF(survey.verdict, verdict);
	}
	return survey;
}

static void publish_mode(struct visit *visit, size_t speed, size_t lanes, struct pci_mode mode)
{
	if (mode.megatransfers && visit_wants(visit, &pcie_families[speed]))
		visit_sample(visit, visit_subject(visit),
			     (struct metric){ &pcie_families[speed], NULL },
			     (union value){ .real = mode.megatransfers / 1000.0 });
	if (mode.lanes)
		visit_add(visit, &pcie_families[lanes], mode.lanes);
}

static void publish_text(struct info_text *info, struct visit *visit, size_t family,
			 const char *const values[])
{
	info_text_set(info, visit, &pcie_families[family], values);
	info_text_publish(info, visit, &pcie_families[family]);
}

static uint64_t data_rate(const struct port_status *status)
{
	uint64_t rate = port_is_link(status) ? port_rate(status) : 0;

	if (status->link_layer == LINK_INFINIBAND &&
	    rate <= QDR_LANE_RATE * port_status_value(status, ATTRIBUTE_LANES))
		return rate / 10 * 8;
	return rate;
}

static void publish_slowest(struct pcie_links *self, const struct survey *survey,
			    struct visit *visit)
{
	uint64_t bandwidth = pci_bandwidth(survey->slowest.actual), needed = 0;
	bool is_limiting;

	for (size_t i = 0; i < visit->device->port_count; i++)
		needed += data_rate(&visit->device->ports[i].status);
	is_limiting = bandwidth && bandwidth < needed;
	if (is_limiting || (needed && survey->knows_every_bandwidth))
		visit_add(visit, &pcie_families[PCIE_LIMITING], is_limiting);
	if (!survey->knows_every_bandwidth || !survey->slowest.upper)
		return;
	publish_mode(visit, PCIE_SLOWEST_SPEED, PCIE_SLOWEST_LANES, survey->slowest.actual);
	visit_add(visit, &pcie_families[PCIE_BANDWIDTH], bandwidth);
	publish_text(&self->slowest, visit, PCIE_SLOWEST_LINK,
		     (const char *const[]){ survey->slowest.upper->address });
}

/* "16 GT/s x8", without what is not known. */
static void describe_mode(char text[MODE_TEXT_SIZE], struct pci_mode mode)
{
	char speed[MODE_TEXT_SIZE] = "", width[MODE_TEXT_SIZE] = "";

	if (mode.megatransfers % 1000)
		text_format(speed, sizeof(speed), "%u.%u GT/s", mode.megatransfers / 1000,
			    mode.megatransfers % 1000 / 100);
	else if (mode.megatransfers)
		text_format(speed, sizeof(speed), "%u GT/s", mode.megatransfers / 1000);
	if (mode.lanes)
		text_format(width, sizeof(width), "x%u", mode.lanes);
	text_format(text, MODE_TEXT_SIZE, "%s%s%s", speed, speed[0] && width[0] ? " " : "", width);
}

static void publish_degraded(struct pcie_links *self, const struct link *link, bool is_news,
			     struct visit *visit)
{
	char actual[MODE_TEXT_SIZE], possible[MODE_TEXT_SIZE];

	describe_mode(actual, link->actual);
	describe_mode(possible,
		      (struct pci_mode){ MIN_OF(link->lower_best.megatransfers,
						link->upper_best.megatransfers),
					 MIN_OF(link->lower_best.lanes, link->upper_best.lanes) });
	publish_text(&self->degraded, visit, PCIE_DEGRADED_LINK,
		     (const char *const[]){ link->lower->address, link->upper->address, actual,
					    possible });
	if (is_news)
		visit_notify(visit, SEVERITY_WARNING, visit_subject(visit),
			     (struct metric){ &pcie_families[PCIE_DEGRADED], NULL },
			     "PCIe link from %s up to %s is degraded: %s instead of %s",
			     link->lower->address, link->upper->address, actual, possible);
}

static void publish_verdict(struct pcie_links *self, const struct survey *survey, bool is_virtual,
			    struct visit *visit)
{
	bool is_degraded = survey->verdict == DEGRADED;
	/* A reset trains the link anew, and the device comes back as another registration. */
	bool has_changed = (self->was_judged && is_degraded != self->was_degraded) ||
			   self->returns != visit->device->returns;

	visit_add(visit, &pcie_families[PCIE_DEGRADED], is_degraded);
	if (survey->worst.upper)
		publish_degraded(self, &survey->worst, has_changed && !is_virtual, visit);
	else if (has_changed)
		visit_end_alarm(visit, visit_subject(visit),
				(struct metric){ &pcie_families[PCIE_DEGRADED], NULL },
				"PCIe link is no longer degraded");
	self->was_judged = true;
	self->was_degraded = is_degraded;
	self->returns = visit->device->returns;
}

void pcie_links_read(struct pcie_links *self, const struct topology *topology, struct visit *visit)
{
	struct sysfs_dir function = function_dir(visit, &topology->chain[0]);
	struct sysfs_dir root = visit_root_dir(visit, "");
	struct survey survey;
	bool is_virtual;

	/* The bridges above a function that is awake are awake too. */
	if (!sysfs_exists(&function, "current_link_speed") || pci_is_suspended(&function))
		return;
	survey = survey_links(topology, visit);
	is_virtual = pci_bus_is_virtual(&root);
	if (is_virtual)
		visit_add(visit, &pcie_families[PCIE_VIRTUAL_MACHINE], 1);
	publish_mode(visit, PCIE_SPEED, PCIE_LANES, survey.own.actual);
	publish_mode(visit, PCIE_MAX_SPEED, PCIE_MAX_LANES, survey.own.lower_best);
	publish_slowest(self, &survey, visit);
	if (survey.verdict != UNKNOWN)
		publish_verdict(self, &survey, is_virtual, visit);
}

void pcie_links_close(struct pcie_links *self)
{
	info_text_clear(&self->slowest);
	info_text_clear(&self->degraded);
}
