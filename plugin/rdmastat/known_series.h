/* SPDX-License-Identifier: MIT */
/* Every series that can be published: what the groups list, and what this host turns out to have.
 */
#pragma once

#include "sample_store.h"
#include "options.h"

struct known_series {
	const struct group *group;
	/* Valid only during the call that gives it. */
	const struct family_entry *entry;
	/* No list names it, but this host has it. */
	bool is_from_host;
};

typedef void (*known_series_fn)(void *arg, const struct known_series *known);

/* Of @groups, which are GROUP_BITs, and of the collector's own. */
void known_series_list(const struct options *options, uint32_t groups, known_series_fn visit,
		       void *arg);
/* Those of a reading that the lists lack, each once; @with_texts, also each info sample. */
void known_series_list_unlisted(const struct options *options, const struct sample_store *store,
				bool with_texts, known_series_fn visit, void *arg);

/* "errors-symbol_error" */
struct collectd_name {
	char text[FLAT_NAME_SIZE + 16];
};

struct collectd_name collectd_name(struct metric metric);

/* With its labels, as in: rdma_port_saturated{counter="link_downed"} */
struct prometheus_selector {
	char text[4 * COUNTER_NAME_SIZE];
};

struct prometheus_selector prometheus_selector(const struct group *group, struct metric metric);
