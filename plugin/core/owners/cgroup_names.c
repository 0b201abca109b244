/* SPDX-License-Identifier: MIT */
#include "cgroup_names.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
/* Slurm's unique job id: "s" and 13 digits of base 32. */
#define SLUID_LENGTH 14
#define UUID_LENGTH 36
/* A static pod has a hash for a uid. */
#define POD_HASH_LENGTH 32
#define CONTAINER_ID_LENGTH 64

bool next_component(struct span *name)
{
	if (*span_end(*name) != '/')
		return false;
	name->start = span_end(*name) + 1;
	name->length = strcspn(name->start, "/");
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

	return span.length >= length && memcmp(span_end(span) - length, suffix, length) == 0;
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
bool find_slurm_job(const char *path, struct span *id)
{
	struct span name = { path, 0 }, parent = name, grandparent = name;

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

/*
 * A kubelet with the cgroupfs driver asks for podUID, and one with the systemd driver for
 * [ROOT-]kubepods[-CLASS]-podUID.slice. A runtime with the cgroupfs driver does not understand the
 * latter's SLICE:RUNTIME:CONTAINER, and makes a directory of just that name.
 */
static bool is_pod(struct span name, struct span *id)
{
	const char *slice = memmem(name.start, name.length, ".slice", strlen(".slice"));
	const char *pod = name.start;

	if (slice) {
		if (!strchr("/:", slice[strlen(".slice")]))
			return false;
		name.length = (size_t)(slice - name.start);
		for (const char *at = name.start; at < slice; at++)
			if (strncmp(at, "-pod", strlen("-pod")) == 0)
				pod = at + 1;
	}
	*id = (struct span){ pod, (size_t)(span_end(name) - pod) };
	return drop_prefix(id, "pod") && consists_of(*id, HEX_DIGITS "-_") &&
	       (id->length == UUID_LENGTH || id->length == POD_HASH_LENGTH);
}

bool find_pod(const char *path, struct span *id)
{
	struct span name = { path, 0 };

	while (next_component(&name))
		if (is_pod(name, id))
			return true;
	return false;
}

static bool has_container_id(struct span name)
{
	size_t run = 0;

	for (size_t i = 0; i < name.length && run < CONTAINER_ID_LENGTH; i++)
		run = strchr(HEX_DIGITS, name.start[i]) ? run + 1 : 0;
	return run == CONTAINER_ID_LENGTH;
}

/* Docker, Podman, containerd and CRI-O put the id in the name; nspawn and LXC do not. */
bool find_container(const char *path, struct span *name)
{
	struct span parent = { path, 0 };

	for (*name = parent; next_component(name); parent = *name) {
		struct span lxc = *name;

		if (has_container_id(*name) || drop_prefix(&lxc, "lxc.payload") ||
		    (drop_prefix(&parent, "machine.slice") && !ends_with(*name, ".slice")))
			return true;
	}
	return false;
}

bool find_unit(const char *path, size_t length, struct span *name)
{
	struct span next = { path, 0 };
	bool found = false;

	while (next_component(&next) && span_end(next) <= path + length) {
		if (ends_with(next, ".service") || ends_with(next, ".scope")) {
			*name = next;
			found = true;
		}
	}
	return found;
}

static bool names_user(struct span name, const char *prefix, const char *suffix, uid_t *user)
{
	if (!drop_prefix(&name, prefix) || !ends_with(name, suffix))
		return false;
	name.length -= strlen(suffix);
	if (!consists_of(name, DIGITS))
		return false;
	*user = (uid_t)strtoul(name.start, NULL, 10);
	return true;
}

bool is_user_manager(struct span name, uid_t *user)
{
	return names_user(name, "user@", ".service", user);
}

bool is_user_slice(struct span name, uid_t *user)
{
	return names_user(name, "user-", ".slice", user);
}
