/* SPDX-License-Identifier: MIT */
#include "identity.h"

#include <string.h>

#define DIGITS "0123456789"
/* Slurm's unique job id: "s" and 13 digits of base 32. */
#define SLUID_LENGTH 14
#define UUID_LENGTH 36
/* A static pod has a hash for a uid. */
#define POD_HASH_LENGTH 32

/* Part of a path. */
struct span {
	const char *start;
	size_t length;
};

static const char *end_of(struct span span)
{
	return span.start + span.length;
}

/* Steps to the next component, from an empty span at the start of the path. */
static bool next_component(struct span *span)
{
	if (*end_of(*span) != '/')
		return false;
	span->start = end_of(*span) + 1;
	span->length = strcspn(span->start, "/");
	return true;
}

static bool drop_prefix(struct span *span, const char *prefix)
{
	size_t length = strlen(prefix);

	if (span->length < length || memcmp(span->start, prefix, length) != 0)
		return false;
	*span = (struct span){ span->start + length, span->length - length };
	return true;
}

static bool ends_with(struct span span, const char *suffix)
{
	size_t length = strlen(suffix);

	return span.length >= length && memcmp(end_of(span) - length, suffix, length) == 0;
}

static bool consists_of(struct span span, const char *characters)
{
	return span.length && strspn(span.start, characters) >= span.length;
}

static bool is_sluid(struct span name)
{
	return name.length == SLUID_LENGTH && drop_prefix(&name, "s") &&
	       consists_of(name, DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

/* v1: slurm[_NODE]/uid_N/job_N. v2: [NODE_]slurmstepd.scope/, then job_N or a SLUID. */
static bool find_slurm_job(const struct cgroup *cgroup, struct span *id)
{
	struct span name = { cgroup->path, 0 }, parent = name, grandparent = name;

	for (; next_component(&name); grandparent = parent, parent = name) {
		struct span user = parent;
		bool in_scope = ends_with(parent, "slurmstepd.scope");
		bool in_user = drop_prefix(&grandparent, "slurm") && drop_prefix(&user, "uid_");

		*id = name;
		if (in_scope && is_sluid(name))
			return true;
		if ((in_scope || in_user) && drop_prefix(id, "job_") && consists_of(*id, DIGITS))
			return true;
	}
	return false;
}

/* The cgroupfs driver makes podUID, and the systemd driver kubepods[-CLASS]-podUID.slice. */
static bool find_pod(const struct cgroup *cgroup, struct span *id)
{
	struct span name = { cgroup->path, 0 };

	while (next_component(&name)) {
		const char *dash = memrchr(name.start, '-', name.length);

		*id = name;
		if (dash && ends_with(name, ".slice"))
			*id = (struct span){ dash + 1,
					     (size_t)(end_of(name) - dash - 1) - strlen(".slice") };
		if (drop_prefix(id, "pod") && consists_of(*id, DIGITS "abcdef-_") &&
		    (id->length == UUID_LENGTH || id->length == POD_HASH_LENGTH))
			return true;
	}
	return false;
}

/* The innermost. Under cgroup v1, only systemd's own hierarchy is sure to go that deep. */
static bool find_unit(const struct cgroup *cgroup, struct span *id)
{
	struct span name = { cgroup->path, 0 };
	bool found = false;

	if (cgroup->controllers[0] && strcmp(cgroup->controllers, "name=systemd") != 0)
		return false;
	while (next_component(&name)) {
		if (ends_with(name, ".service") || ends_with(name, ".scope")) {
			*id = name;
			found = true;
		}
	}
	return found;
}

static bool find_by_pattern(const regex_t *regex, const struct cgroup *cgroup, struct span *id)
{
	regmatch_t matches[2];
	const regmatch_t *match = &matches[regex->re_nsub > 0];

	if (regexec(regex, cgroup->path, ARRAY_SIZE(matches), matches, 0) ||
	    match->rm_eo <= match->rm_so)
		return false;
	*id = (struct span){ cgroup->path + match->rm_so, (size_t)(match->rm_eo - match->rm_so) };
	return true;
}

static bool fill(struct job_identity *identity, const char *kind, const struct cgroup *cgroup,
		 struct span id)
{
	identity->kind = kind;
	identity->cgroup = cgroup;
	identity->path_length = (size_t)(strchrnul(end_of(id) - 1, '/') - cgroup->path);
	return text_format(identity->id, sizeof(identity->id), "%.*s", (int)id.length, id.start);
}

bool job_identify(const struct options *options, const struct cgroup *cgroups, size_t count,
		  struct job_identity *identity)
{
	static const struct {
		const char *kind;
		bool (*find)(const struct cgroup *cgroup, struct span *id);
		/* A slice's name has underscores for the dashes of the id. */
		bool restores_dashes;
	} rules[] = {
		{ "slurm", find_slurm_job, false },
		{ "pod", find_pod, true },
		{ "unit", find_unit, false },
	};
	struct span id;

	for (size_t rule = 0; rule < options->job_pattern_count; rule++) {
		const struct job_pattern *pattern = &options->job_patterns[rule];

		for (size_t i = 0; i < count; i++)
			if (find_by_pattern(&pattern->regex, &cgroups[i], &id))
				return fill(identity, pattern->kind, &cgroups[i], id);
	}
	for (size_t rule = 0; rule < ARRAY_SIZE(rules); rule++) {
		for (size_t i = 0; i < count; i++) {
			if (!rules[rule].find(&cgroups[i], &id) ||
			    !fill(identity, rules[rule].kind, &cgroups[i], id))
				continue;
			for (char *c = identity->id; rules[rule].restores_dashes && *c; c++)
				if (*c == '_')
					*c = '-';
			return true;
		}
	}
	return false;
}
