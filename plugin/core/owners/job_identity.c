/* SPDX-License-Identifier: MIT */
#include "job_identity.h"

#include <string.h>

#include "cgroup_names.h"
#include "delegation.h"

/* One line of a thread's cgroups, as a rule sees it. Rules look at names before owners. */
struct trial {
	const struct cgroup *cgroup;
	cgroup_stat_fn stat_cgroup;
	/* The site's, for the rules that take one. */
	const struct job_pattern *pattern;

	/* What a rule that matches has found. */
	struct span id;
	struct job_origin origin;
	enum job_age age;
};

static bool is_trusted(const struct trial *trial, const struct delegation *delegation,
		       const char *position)
{
	return position < trial->cgroup->path + delegation->trusted_length;
}

/* Root in a pod, a container or a job may own its cgroups, and yet be just another user. */
static bool is_inside(const struct trial *trial, bool (*find)(const char *path, struct span *id))
{
	struct span outer;

	return find(trial->cgroup->path, &outer) && strchrnul(outer.start, '/') < trial->id.start;
}

static bool was_named_by_scheduler(struct trial *trial)
{
	struct delegation delegation = delegation_find(trial->cgroup, trial->stat_cgroup);

	trial->age = delegation.is_delegated ? AGE_OF_CGROUP : AGE_OF_THREAD;
	return is_trusted(trial, &delegation, trial->id.start);
}

static bool match_slurm(struct trial *trial)
{
	return find_slurm_job(trial->cgroup->path, &trial->id) && !is_inside(trial, find_pod) &&
	       !is_inside(trial, find_container) && was_named_by_scheduler(trial);
}

/* Under cgroup v1 a step may be its user's in some hierarchies. The others tell its age best. */
static bool match_undelegated_slurm(struct trial *trial)
{
	return match_slurm(trial) && trial->age == AGE_OF_THREAD;
}

static bool match_pod(struct trial *trial)
{
	if (!find_pod(trial->cgroup->path, &trial->id))
		return false;
	if (is_inside(trial, find_container))
		trial->origin.standing = STANDING_NESTED;
	return was_named_by_scheduler(trial);
}

/* Under cgroup v1, only systemd's own hierarchy is sure to go that deep. */
static bool match_unit(struct trial *trial)
{
	const struct cgroup *cgroup = trial->cgroup;
	struct delegation delegation;
	struct span container;
	size_t length;

	if (cgroup->controllers[0] && strcmp(cgroup->controllers, "name=systemd") != 0)
		return false;
	delegation = delegation_find(cgroup, trial->stat_cgroup);
	length = delegation.trusted_length;
	if (find_container(cgroup->path, &container))
		length = MIN_OF(length, (size_t)(span_end(container) - cgroup->path));
	/* A user that a container has inside is none of the host's. */
	if (length == delegation.trusted_length)
		trial->origin = delegation.login;
	if (delegation.is_delegated && trial->origin.standing != STANDING_USER)
		trial->age = AGE_OF_CGROUP;
	return find_unit(cgroup->path, length, &trial->id);
}

/* @text is the path, or a copy in which each name is at the same position. */
static bool find_by_pattern(const struct trial *trial, const char *text, struct span *id)
{
	const regex_t *regex = &trial->pattern->regex;
	regmatch_t matches[2];
	const regmatch_t *match = &matches[regex->re_nsub > 0];

	if (!pattern_matches(regex, text, matches, ARRAY_SIZE(matches)) ||
	    match->rm_eo <= match->rm_so)
		return false;
	*id = (struct span){ trial->cgroup->path + match->rm_so,
			     (size_t)(match->rm_eo - match->rm_so) };
	return true;
}

/* It does if it no longer matches once the names that no user chose are blanked out. */
static bool pattern_names_place(const struct trial *trial, size_t trusted_length)
{
	char blanked[PATH_MAX];
	struct span id;

	if (!text_copy(blanked, sizeof(blanked), trial->cgroup->path))
		return false;
	for (size_t i = 0; i < trusted_length; i++)
		if (blanked[i] != '/')
			blanked[i] = '_';
	return !find_by_pattern(trial, blanked, &id);
}

/* An id that a user can choose is trusted only in a place that the pattern names. */
static bool match_pattern(struct trial *trial)
{
	const char *path = trial->cgroup->path;
	struct delegation delegation;
	char trusted[PATH_MAX];

	if (!find_by_pattern(trial, path, &trial->id))
		return false;
	delegation = delegation_find(trial->cgroup, trial->stat_cgroup);
	if (!delegation.is_delegated)
		return true;
	trial->age = AGE_OF_CGROUP;
	if (is_trusted(trial, &delegation, span_end(trial->id) - 1) ||
	    pattern_names_place(trial, delegation.trusted_length))
		return true;
	/* A wildcard may have run past the real job, to a name that its user made inside. */
	text_copy(trusted, MIN_OF(delegation.trusted_length + 1, sizeof(trusted)), path);
	if (!find_by_pattern(trial, trusted, &trial->id)) {
		trial->origin = (struct job_origin){ STANDING_CLAIMED, delegation.writer };
		trial->age = AGE_SINCE_SEEN;
	}
	return true;
}

static bool match_trusted_pattern(struct trial *trial)
{
	return match_pattern(trial) && trial->origin.standing == STANDING_SYSTEM;
}

static const struct rule {
	bool (*match)(struct trial *trial);
	/* NULL for a rule that is tried with each of the site's patterns. */
	const char *kind;
	/* A slice's name has underscores for the dashes of the id. */
	bool restores_dashes;
} rules[] = {
	{ match_trusted_pattern, NULL, false },
	{ match_undelegated_slurm, "slurm", false },
	{ match_slurm, "slurm", false },
	{ match_pod, "pod", true },
	/* After those, or a name of its own making would take a thread out of its real job. */
	{ match_pattern, NULL, false },
	{ match_unit, "unit", false },
};

static bool fill(struct job_identity *identity, const struct rule *rule, const struct trial *trial)
{
	const struct span id = trial->id;

	identity->kind = trial->pattern ? trial->pattern->kind : rule->kind;
	identity->origin = trial->origin;
	identity->age = trial->age;
	identity->cgroup = trial->cgroup;
	identity->path_length = (size_t)(strchrnul(span_end(id) - 1, '/') - trial->cgroup->path);
	if (!text_format(identity->id, sizeof(identity->id), "%.*s", (int)id.length, id.start))
		return false;
	for (char *c = identity->id; rule->restores_dashes && *c; c++)
		if (*c == '_')
			*c = '-';
	return true;
}

bool job_identify(const struct options *options, const struct cgroup *cgroups, size_t count,
		  cgroup_stat_fn stat_cgroup, struct job_identity *identity)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		size_t turns = rule->kind ? 1 : options->job_pattern_count;

		for (size_t turn = 0; turn < turns; turn++) {
			for (size_t i = 0; i < count; i++) {
				struct trial trial = {
					.cgroup = &cgroups[i],
					.stat_cgroup = stat_cgroup,
					.pattern = rule->kind ? NULL : &options->job_patterns[turn],
				};

				if (rule->match(&trial) && fill(identity, rule, &trial))
					return true;
			}
		}
	}
	return false;
}
