/* SPDX-License-Identifier: MIT */
#include "pma_mads.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define FULL_DEFAULT_PKEY 0xffff
#define LIMITED_DEFAULT_PKEY 0x7fff
#define MAX_PKEY_INDEX 1023
/* Each entry of the table is a firmware query, so a fruitless search is repeated rarely. */
#define KEY_SEARCH_PERIOD_NS (10 * NS_PER_MINUTE)
#define MAX_OPEN_TRIES 3
#define MIN_TIMEOUT_MS 200
#define MAX_TIMEOUT_MS 500

static const struct access_reason in_use = { "the port's agent answers MADs", NULL };
static const struct access_reason saved_tree = { "this is a saved tree", NULL };
static const struct access_reason by_option = { "PortCounterSource is sysfs", NULL };
static const struct access_reason not_infiniband = { "MADs need an InfiniBand link", NULL };
static const struct access_reason switch_port = { "this is a switch's management port", NULL };
static const struct access_reason inactive = { "MADs need an active port with a LID", NULL };
static const struct access_reason shared_port = {
	"the physical port is shared with virtual functions, and MADs may count them all", NULL
};
static const struct access_reason no_full_key = { "the port does not hold P_Key 0xffff", NULL };
static const struct access_reason needs_grh = {
	"the port requires a GRH, as a virtual function does, and MADs may count the physical port",
	NULL
};
static const struct access_reason no_module = { "ib_umad is not loaded", "modprobe ib_umad" };
static const struct access_reason no_privilege = {
	"/dev/infiniband/umad* may not be opened",
	"run as root, or give this user read and write access to /dev/infiniband/umad*, which also lets it reconfigure the fabric"
};
static const struct access_reason by_policy = {
	"a device policy or SELinux forbids opening /dev/infiniband/umad*",
	"allow it as install.md describes; a service must start after ib_umad is loaded"
};
static const struct access_reason long_name = {
	"libibumad takes names of at most 19 characters",
	"shorten the name with: rdma dev set DEVICE name NAME"
};
static const struct access_reason no_node = {
	"libibumad finds no umad node for the port among the first 64 (192 from rdma-core 64)", NULL
};
static const struct access_reason no_budget = {
	"MADs are used on at most 64 ports, and on fewer under a descriptor limit below 512", NULL
};
static const struct access_reason cannot_open = {
	"the port's umad node cannot be opened",
	"check that /dev/infiniband/umad* exists here and that perfquery works"
};
static const struct access_reason unanswered = {
	"the port's agent does not answer MADs",
	"check with perfquery; PortCounterSource \"sysfs\" ends the retries"
};

static enum access_choice choice_of(const struct visit *visit)
{
	const struct port_settings *settings = visit_settings(visit);

	return settings->access;
}

static bool has_virtual_functions(struct pma_mads *mads, const struct visit *visit)
{
	struct sysfs_dir parent = visit_device_dir(visit, "device");
	uint64_t count = 0;

	/* Short of descriptors, the last answer stands until there is another. */
	if (visit_minute_passed(visit, mads->functions_checked_ns) &&
	    sysfs_read_number(&parent, "sriov_numvfs", &count) != -EMFILE) {
		mads->has_virtual_functions = count > 0;
		mads->functions_checked_ns = visit->now_ns;
	}
	return mads->has_virtual_functions;
}

/* What rules MADs out without costing a try. A state that cannot be read is taken to last. */
static const struct access_reason *lasting_hindrance(struct pma_mads *mads,
						     const struct visit *visit)
{
	const struct port_status *status = &visit->port->status;
	enum access_choice choice = choice_of(visit);
	uint64_t lid = status->attributes[ATTRIBUTE_LID];

	if (choice == CHOOSE_SYSFS)
		return &by_option;
	if (!visit->context->is_live)
		return &saved_tree;
	if (status->link_layer != LINK_INFINIBAND)
		return &not_infiniband;
	if (visit->port->number == 0)
		return &switch_port;
	if (choice == CHOOSE_AUTO &&
	    (visit->device->is_virtual_function || has_virtual_functions(mads, visit)))
		return &shared_port;
	if (!port_state_is_active(status->attributes[ATTRIBUTE_STATE]) || lid == 0 ||
	    lid > LAST_UNICAST_LID)
		return &inactive;
	return NULL;
}

/* libibumad goes by name, so the name must be this device's both before and after. */
static int open_by_name(struct pma_agent *agent, const struct visit *visit)
{
	char before[DEVICE_NAME_SIZE], after[DEVICE_NAME_SIZE];
	int status = -ESTALE;

	for (int tries = 0; status == -ESTALE && tries < MAX_OPEN_TRIES; tries++) {
		status = visit_find_kernel_name(visit, before);
		if (status)
			return status;
		status = pma_agent_open(agent, before, visit->port->number);
		if (visit_find_kernel_name(visit, after) || strcmp(before, after) != 0) {
			pma_agent_close(agent);
			status = -ESTALE;
		}
	}
	return status;
}

static const struct access_reason *open_agent(struct pma_mads *mads, const struct visit *visit)
{
	static const struct {
		int error;
		const struct access_reason *reason;
	} causes[] = {
		{ -ENOPKG, &no_module },       { -EACCES, &no_privilege }, { -EPERM, &by_policy },
		{ -ENAMETOOLONG, &long_name }, { -ENODEV, &no_node },
	};
	struct descriptor_budget *budget = &visit->context->agent_budget;
	int status;

	if (mads->agent.is_open)
		return NULL;
	if (!descriptor_budget_take(budget))
		return &no_budget;
	status = open_by_name(&mads->agent, visit);
	if (status == 0)
		return NULL;
	descriptor_budget_return(budget);
	/* Root owns the node, so its mode is not what refuses. */
	if (status == -EACCES && geteuid() == 0)
		return &by_policy;
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (causes[i].error == status)
			return causes[i].reason;
	return &cannot_open;
}

void pma_mads_close(struct pma_mads *mads, struct visit *visit)
{
	if (mads->agent.is_open)
		descriptor_budget_return(&visit->context->agent_budget);
	pma_agent_close(&mads->agent);
}

static bool key_search_due(const struct pma_mads *mads, const struct visit *visit)
{
	return mads->key_searched_ns == 0 ||
	       visit->now_ns - mads->key_searched_ns >= KEY_SEARCH_PERIOD_NS;
}

/* Told to use MADs, we try with the best key there is. */
static bool find_key(struct pma_mads *mads, const struct visit *visit)
{
	struct sysfs_dir table = visit_dir(visit, "pkeys");
	uint64_t key;

	mads->key_searched_ns = visit->now_ns;
	mads->agent.pkey_index = 0;
	for (uint16_t index = 0; index <= MAX_PKEY_INDEX; index++) {
		char name[8];

		text_format(name, sizeof(name), "%u", index);
		if (sysfs_read_number(&table, name, &key))
			break;
		visit_heard(visit);
		if (key == FULL_DEFAULT_PKEY || key == LIMITED_DEFAULT_PKEY)
			mads->agent.pkey_index = index;
		if (key == FULL_DEFAULT_PKEY)
			return true;
	}
	return choice_of(visit) == CHOOSE_MAD;
}

/* A MAD that is lost ends in our own timeout, which says nothing of the driver. */
static uint64_t allow_timeouts(const struct pma_mads *mads, const struct visit *visit)
{
	return visit_allow_wait(visit,
				(uint64_t)pma_agent_longest_wait_ms(&mads->agent) * NS_PER_MS);
}

static int query(struct pma_mads *mads, const struct visit *visit, struct pma_wishes wishes,
		 struct pma_reading *reading)
{
	uint64_t timeout_ms = visit->context->interval_ns / 8 / NS_PER_MS;
	uint32_t wide = 0;

	mads->agent.lid = (uint16_t)visit->port->status.attributes[ATTRIBUTE_LID];
	mads->agent.timeout_ms = (int)MIN_OF(MAX_OF(timeout_ms, MIN_TIMEOUT_MS), MAX_TIMEOUT_MS);
	if (!mads->capabilities_known) {
		int status;

		allow_timeouts(mads, visit);
		status = pma_agent_get_capabilities(&mads->agent, &mads->capabilities);
		if (status)
			return status;
		mads->capabilities_known = true;
	}
	for (size_t i = 0; i < PMA_FIELD_COUNT; i++) {
		if (pma_fields[i].wide_needs & mads->capabilities)
			wide |= PMA_BIT(i);
		if (!pma_fields[i].narrow_bits)
			wishes.narrow &= ~PMA_BIT(i);
		else if (!(wide & PMA_BIT(i)))
			wishes.narrow |= PMA_BIT(i);
	}
	mads->sent_ns = allow_timeouts(mads, visit);
	return pma_agent_read(&mads->agent, wishes.fields & wishes.narrow,
			      wishes.fields & wide ? mads->capabilities : 0, reading);
}

static const char *describe_failure(int error)
{
	if (error == -ETIMEDOUT)
		return "no answer";
	if (error == -EACCES)
		return "the security policy forbids the P_Key, as SELinux does without infiniband_pkey access";
	return error == -EREMOTEIO ? "the answer has an error status" : errno_text(error);
}

static const struct access_reason *try_mads(struct pma_mads *mads, struct visit *visit,
					    struct pma_wishes wishes, struct pma_reading *reading)
{
	const struct access_reason *hindrance;
	int status;

	if (!mads->key_known && !key_search_due(mads, visit))
		return &no_full_key;
	hindrance = open_agent(mads, visit);
	if (hindrance)
		return hindrance;
	if (!mads->key_known)
		mads->key_known = find_key(mads, visit);
	if (!mads->key_known)
		return &no_full_key;

	status = query(mads, visit, wishes, reading);
	visit_heard(visit);
	if (status == 0) {
		fault_clear(&mads->answers, visit, "reading port counters by MAD");
		return NULL;
	}
	if (status == -EDESTADDRREQ)
		return &needs_grh;
	fault_raise(&mads->answers, visit, "cannot read port counters by MAD: %s; using sysfs",
		    describe_failure(status));
	/* The subnet manager may have moved the key, or taken it away. */
	mads->key_known = false;
	mads->key_searched_ns = 0;
	return &unanswered;
}

bool pma_mads_read(struct pma_mads *mads, struct visit *visit, struct pma_wishes wishes,
		   struct pma_reading *reading)
{
	const struct access_reason *hindrance;

	if (visit->port->changed) {
		mads->key_known = false;
		mads->key_searched_ns = 0;
		mads->retry = (struct fault){ 0 };
	}
	if (visit->port->changed || mads->list_version != visit->device->list_version)
		mads->functions_checked_ns = 0;
	mads->list_version = visit->device->list_version;

	hindrance = lasting_hindrance(mads, visit);
	if (!hindrance && fault_allows_try(&mads->retry)) {
		mads->hindrance = try_mads(mads, visit, wishes, reading);
		if (mads->hindrance)
			fault_back_off(&mads->retry);
		else
			mads->retry = (struct fault){ 0 };
	}
	if (!hindrance)
		hindrance = mads->hindrance;
	visit->port->status.reason = hindrance ? hindrance : &in_use;
	if (!hindrance)
		return true;

	pma_mads_close(mads, visit);
	/* doctor runs outside the daemon's confinement, so only the log can tell of that. */
	if (hindrance == &by_policy && !mads->hindrance_logged) {
		visit_log(visit, choice_of(visit) == CHOOSE_MAD ? SEVERITY_WARNING : SEVERITY_OKAY,
			  "port counters are read in sysfs, because %s; %s", by_policy.why,
			  by_policy.remedy);
		mads->hindrance_logged = true;
	}
	if (choice_of(visit) == CHOOSE_MAD && !mads->hindrance_logged && hindrance != &inactive &&
	    hindrance != &unanswered) {
		visit_log(visit, SEVERITY_WARNING, "PortCounterSource is mad, but %s; using sysfs",
			  hindrance->why);
		mads->hindrance_logged = true;
	}
	return false;
}

uint32_t pma_mads_clear(struct pma_mads *mads, struct visit *visit, uint32_t fields,
			const struct pma_reading *before)
{
	struct pma_reading after = { 0 };
	uint32_t cleared = 0;
	int status;

	if (!fault_allows_try(&mads->clearing))
		return 0;
	allow_timeouts(mads, visit);
	status = pma_agent_clear(&mads->agent, fields);
	allow_timeouts(mads, visit);
	/* A register that is wrongly believed to be zero would be counted all over again. */
	if (status == 0)
		status = pma_agent_read(&mads->agent, true, 0, &after);
	for (size_t i = 0; status == 0 && i < PMA_FIELD_COUNT; i++)
		if (after.narrow[i] < before->narrow[i])
			cleared |= fields & PMA_BIT(i);
	if (cleared == fields)
		fault_clear(&mads->clearing, visit, "clearing port counters");
	else
		fault_raise(&mads->clearing, visit, "cannot clear port counters: %s",
			    status ? describe_failure(status) : "the agent ignores the request");
	return cleared;
}
