/* SPDX-License-Identifier: MIT */
#include "pma_families.h"

#include "names.h"

static const struct family saturation_family = {
	.name = "saturated_{counter}",
	.help = "1 while this counter is stuck at its ceiling and so hides new events.",
	.type = TYPE_GAUGE,
	.labels = LABELS("counter"),
	.prometheus_name = "saturated",
};

void pma_describe(struct pma_description *description, const struct catalog *catalog,
		  const char *driver, size_t id)
{
	const char *name = pma_fields[id].name;
	struct counter_info info = catalog_describe(catalog, driver, name);
	char *flag = description->saturation_name;

	description->info = info;
	description->feeds = pma_feeds_common_series(id) && info.feeds == (int)id;
	description->wrap_bits = info.wrap_bits == pma_fields[id].narrow_bits ? info.wrap_bits : 0;
	description->wide_wrap_bits = info.wrap_bits > 32 ? info.wrap_bits : 0;
	description->family = (struct family){ .name = name,
					       .help = info.help,
					       .type = info.type,
					       .role = info.role,
					       .blame = info.blame };
	description->metric =
		(struct metric){ description->feeds ? &port_families[id] : &description->family,
				 NULL };
	template_fill(flag, sizeof(description->saturation_name), saturation_family.name,
		      saturation_family.labels, &name);
	description->saturation_labels = (struct label_values){ { name }, flag, flag, NULL };
	description->saturation =
		(struct metric){ &saturation_family, &description->saturation_labels };
}

struct field_list {
	const struct catalog *catalog;
	family_entry_fn visit;
	void *arg;
};

static void list_field(void *arg, const char *driver, const char *name)
{
	const struct field_list *list = arg;
	size_t id = pma_find_field(name);
	struct pma_description description;
	const struct pma_field *field;

	if (id == PMA_FIELD_COUNT)
		return;
	field = &pma_fields[id];
	pma_describe(&description, list->catalog, driver, id);
	list->visit(list->arg,
		    &(struct family_entry){
			    .metric = description.metric,
			    .info = &description.info,
			    .driver = driver[0] ? driver : NULL,
			    .other_names = { field->name, field->standard_name, field->ext_name },
			    .is_behind_family = description.feeds,
			    .ceiling_bits = description.info.wrap_bits ? 0 : field->narrow_bits,
		    });
	if (!driver[0] && field->narrow_bits)
		list->visit(list->arg, &(struct family_entry){ .metric = description.saturation,
							       .note = description.info.help });
}

void pma_list_families(const struct catalog *catalog, family_entry_fn visit, void *arg)
{
	catalog_list(catalog, list_field, &(struct field_list){ catalog, visit, arg });
}
