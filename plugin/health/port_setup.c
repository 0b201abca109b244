/* SPDX-License-Identifier: MIT */
#include "port_setup.h"

#include <string.h>
#include <strings.h>

#include "ethernet_families.h"
#include "options.h"

/* One reading that fails or comes late must not end an alarm. */
#define INTERVALS_BELIEVED 3

const struct setup_kind setup_kinds[] = {
	[SETUP_MTU] = { "mtu", "the MTU", false },
	[SETUP_PFC] = { "pfc", "PFC", false },
	[SETUP_GID] = { "gid", "the RoCE v2 GID", true },
	[SETUP_PCIE_SPEED] = { "pcie_speed", "the PCIe speed", true },
	[SETUP_PCIE_LANES] = { "pcie_lanes", "the PCIe width", true },
};

static const char *const gid_words[] = { [ROCE_V2_NONE] = "absent",
					 [ROCE_V2_LINK_LOCAL] = "link-local",
					 [ROCE_V2_ROUTABLE] = "routable" };

static const struct teller {
	const char *series;
	size_t offset;
	size_t room;
} tellers[] = {
	{ "mtu", offsetof(struct port_setup, mtu), 1 },
	{ "eth_pfc_mask", offsetof(struct port_setup, pfc), MAX_BOND_MEMBERS },
	{ "eth_roce_v2_gid", offsetof(struct port_setup, gid), 1 },
	{ "pcie_speed", offsetof(struct port_setup, own_speed), 1 },
	{ "pcie_lanes", offsetof(struct port_setup, own_lanes), 1 },
	{ "pcie_slowest_speed", offsetof(struct port_setup, slowest_speed), 1 },
	{ "pcie_slowest_lanes", offsetof(struct port_setup, slowest_lanes), 1 },
};

static const struct teller *teller_of(const struct family *family)
{
	/* A driver's own counter may have any name. */
	if (metric_type_is_counter(family->type) || family->info)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(tellers); i++)
		if (strcmp(tellers[i].series, family->name) == 0)
			return &tellers[i];
	return NULL;
}

static struct setup_value *values_of(struct port_setup *setup, const struct teller *teller)
{
	return (struct setup_value *)(void *)((char *)setup + teller->offset);
}

bool setup_is_told_by(const struct family *family)
{
	return teller_of(family);
}

void setup_take(struct port_setup *setup, const struct sample *sample,
		const struct sample_time *time)
{
	const struct teller *teller = teller_of(sample->metric.family);
	const char *member = metric_member(sample->metric);
	struct setup_value *values = values_of(setup, teller), *place = values;

	/* The member's own place, or else the stalest. */
	for (struct setup_value *each = values; each < values + teller->room; each++) {
		if (strcmp(each->member, member) == 0) {
			place = each;
			break;
		}
		if (each->left_ns < place->left_ns)
			place = each;
	}
	place->value =
		sample->metric.family->is_real ? sample->value.real : (double)sample->value.integer;
	place->left_ns = INTERVALS_BELIEVED * time->interval_ns;
	text_copy(place->member, sizeof(place->member), member);
}

void setup_let_pass(struct port_setup *setup, uint64_t ns)
{
	for (const struct teller *teller = tellers; teller < tellers + ARRAY_SIZE(tellers);
	     teller++) {
		struct setup_value *values = values_of(setup, teller);

		for (size_t i = 0; i < teller->room; i++)
			values[i].left_ns -= MIN_OF(values[i].left_ns, ns);
	}
}

bool member_is_lost(const struct port_status *status, const char *member)
{
	char list[sizeof(status->lost_members) + 4], item[NETDEV_NAME_SIZE + 4];

	text_format(list, sizeof(list), ", %s,", status->lost_members);
	text_format(item, sizeof(item), ", %s,", member);
	return member[0] && strstr(list, item);
}

size_t setup_values(const struct port_setup *setup, const struct port_status *status,
		    enum setup_item item, const struct setup_value *values[MAX_BOND_MEMBERS])
{
	bool sees_slowest = setup->slowest_speed.left_ns && setup->slowest_lanes.left_ns;
	const struct setup_value *const first[] = {
		[SETUP_MTU] = &setup->mtu,
		[SETUP_PFC] = setup->pfc,
		[SETUP_GID] = &setup->gid,
		[SETUP_PCIE_SPEED] = sees_slowest ? &setup->slowest_speed : &setup->own_speed,
		[SETUP_PCIE_LANES] = sees_slowest ? &setup->slowest_lanes : &setup->own_lanes,
	};
	size_t count = 0;

	/* A member without a link has not been told its settings by the switch. */
	for (size_t i = 0; i < (item == SETUP_PFC ? MAX_BOND_MEMBERS : 1); i++)
		if (first[item][i].left_ns && !member_is_lost(status, first[item][i].member))
			values[count++] = &first[item][i];
	return count;
}

unsigned int setup_pfc_of(const struct port_setup *setup, const char *member)
{
	for (size_t i = 0; i < MAX_BOND_MEMBERS; i++)
		if (setup->pfc[i].left_ns && strcmp(setup->pfc[i].member, member) == 0)
			return (uint8_t)(uint64_t)setup->pfc[i].value;
	return 0;
}

struct setup_text priorities_text(unsigned int mask)
{
	struct setup_text list = { "" };

	for (unsigned int priority = 0; priority < PRIORITY_ALL; priority++)
		if (mask >> priority & 1)
			text_list_add(list.text, sizeof(list.text), priority_names[priority]);
	return list;
}

struct setup_text setup_text(enum setup_item item, double value)
{
	unsigned int number = (unsigned int)MIN_OF(value, UINT32_MAX);
	struct setup_text out = { "off" };

	if (item == SETUP_PFC && number)
		text_format(out.text, sizeof(out.text), "on for priorit%s %s",
			    number & (number - 1) ? "ies" : "y", priorities_text(number).text);
	else if (item == SETUP_GID)
		text_copy(out.text, sizeof(out.text), gid_words[MIN_OF(number, ROCE_V2_ROUTABLE)]);
	else if (item != SETUP_PFC)
		text_format(out.text, sizeof(out.text), "%s%.10g%s",
			    item == SETUP_PCIE_LANES ? "x" : "", value,
			    item == SETUP_PCIE_SPEED ? " GT/s" : "");
	return out;
}

struct setup_text setup_profile_text(enum setup_item item, double value)
{
	struct setup_text out = { "\"none\"" };

	if (item == SETUP_PFC && value > 0)
		text_format(out.text, sizeof(out.text), "[%s]",
			    priorities_text((unsigned int)MIN_OF(value, UINT8_MAX)).text);
	else if (item == SETUP_GID || item == SETUP_PCIE_SPEED)
		text_format(out.text, sizeof(out.text), "\"%s\"", setup_text(item, value).text);
	else if (item != SETUP_PFC)
		text_format(out.text, sizeof(out.text), "%.10g", value);
	return out;
}

static int parse_pcie_speed(const char *text, double *speed, struct error *error)
{
	static const double speeds[] = { 2.5, 5, 8, 16, 32, 64, 128 };

	for (size_t i = 0; i < ARRAY_SIZE(speeds); i++) {
		char spellings[4][16];

		text_format(spellings[0], sizeof(spellings[0]), "%g", speeds[i]);
		text_format(spellings[1], sizeof(spellings[1]), "%g GT/s", speeds[i]);
		text_format(spellings[2], sizeof(spellings[2]), "%gGT/s", speeds[i]);
		text_format(spellings[3], sizeof(spellings[3]), "Gen%zu", i + 1);
		*speed = speeds[i];
		for (size_t n = 0; n < ARRAY_SIZE(spellings); n++)
			if (strcasecmp(text, spellings[n]) == 0)
				return 0;
	}
	return error_set(error, "\"%.100s\" is not a speed of PCIe, such as 32 GT/s or Gen5", text);
}

int setup_parse(struct wanted_setup *wanted, enum setup_item item, const char *text,
		struct error *error)
{
	static const struct number_range ranges[SETUP_COUNT] = {
		[SETUP_MTU] = { 68, 65536, 1, "" },
		[SETUP_PFC] = { 0, PRIORITY_ALL - 1, 1, "" },
		[SETUP_PCIE_LANES] = { 1, 32, 1, "" },
	};
	double *value = &wanted->values[item];
	uint64_t number;
	int word;

	wanted->has[item] = true;
	if (item == SETUP_PCIE_SPEED)
		return parse_pcie_speed(text, value, error);
	if (item == SETUP_GID) {
		word = keyword_parse(text, gid_words, ARRAY_SIZE(gid_words), error);
		*value = word;
		return MIN_OF(word, 0);
	}
	if (item == SETUP_PFC && strcasecmp(text, "none") == 0)
		return 0;
	/* lspci writes "x16". */
	text += item == SETUP_PCIE_LANES && (text[0] == 'x' || text[0] == 'X');
	word = option_parse_number(text, ranges[item], &number, error);
	if (word == 0)
		*value = item == SETUP_PFC ? (unsigned int)*value | 1U << number : (double)number;
	return word;
}
