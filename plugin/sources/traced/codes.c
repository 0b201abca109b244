/* SPDX-License-Identifier: MIT */
#include "codes.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ANY_CLASS 0
#define CLASS_SA 0x03
#define CLASS_DIRECTED_ROUTE 0x81
#define DIRECTION_BIT 0x8000
#define HIGHEST_CODE_WITH_A_NAME 0x7ff

/* Each table ends with an entry that has no name. */
struct code {
	uint16_t number;
	uint8_t only_in_class;
	const char *name;
};

/* enum ib_wc_status. */
static const char *const completion_statuses[] = {
	"success",	    "loc_len_err",	 "loc_qp_op_err",     "loc_eec_op_err",
	"loc_prot_err",	    "wr_flush_err",	 "mw_bind_err",	      "bad_resp_err",
	"loc_access_err",   "rem_inv_req_err",	 "rem_access_err",    "rem_op_err",
	"retry_exc_err",    "rnr_retry_exc_err", "loc_rdd_viol_err",  "rem_inv_rd_req_err",
	"rem_abort_err",    "inv_eecn_err",	 "inv_eec_state_err", "fatal_err",
	"resp_timeout_err", "general_err",
};

static const struct code classes[] = {
	{ 0x01, ANY_CLASS, "subn" },
	{ CLASS_SA, ANY_CLASS, "sa" },
	{ 0x04, ANY_CLASS, "perf" },
	{ 0x05, ANY_CLASS, "baseboard" },
	{ 0x06, ANY_CLASS, "device_mgmt" },
	{ 0x07, ANY_CLASS, "cm" },
	{ 0x08, ANY_CLASS, "snmp" },
	{ 0x10, ANY_CLASS, "device_adm" },
	{ 0x11, ANY_CLASS, "boot" },
	{ 0x12, ANY_CLASS, "bis" },
	{ 0x21, ANY_CLASS, "congestion" },
	{ CLASS_DIRECTED_ROUTE, ANY_CLASS, "subn_directed" },
	{ 0 },
};

static const struct code methods[] = {
	{ 0x01, ANY_CLASS, "get" },	      { 0x02, ANY_CLASS, "set" },
	{ 0x03, ANY_CLASS, "send" },	      { 0x05, ANY_CLASS, "trap" },
	{ 0x06, ANY_CLASS, "report" },	      { 0x07, ANY_CLASS, "trap_repress" },
	{ 0x81, ANY_CLASS, "get_resp" },      { 0x86, ANY_CLASS, "report_resp" },
	{ 0x12, CLASS_SA, "get_table" },      { 0x13, CLASS_SA, "get_trace_table" },
	{ 0x14, CLASS_SA, "get_multi" },      { 0x15, CLASS_SA, "delete" },
	{ 0x92, CLASS_SA, "get_table_resp" }, { 0x94, CLASS_SA, "get_multi_resp" },
	{ 0x95, CLASS_SA, "delete_resp" },    { 0 },
};

static const struct code statuses[] = {
	{ 0x0001, ANY_CLASS, "busy" },
	{ 0x0002, ANY_CLASS, "redirect" },
	{ 0x0004, ANY_CLASS, "bad_version" },
	{ 0x0008, ANY_CLASS, "unsupported_method" },
	{ 0x000c, ANY_CLASS, "unsupported_attribute" },
	{ 0x001c, ANY_CLASS, "invalid_value" },
	{ 0x0100, CLASS_SA, "no_resources" },
	{ 0x0200, CLASS_SA, "invalid_request" },
	{ 0x0300, CLASS_SA, "no_records" },
	{ 0x0400, CLASS_SA, "too_many_records" },
	{ 0x0500, CLASS_SA, "invalid_gid" },
	{ 0x0600, CLASS_SA, "insufficient_components" },
	{ 0x0700, CLASS_SA, "denied" },
	{ 0 },
};

static struct code_name named(const char *known, const char *kind, uint64_t number)
{
	struct code_name name;

	if (known)
		text_copy(name.text, sizeof(name.text), known);
	else
		text_format(name.text, sizeof(name.text), "%s_0x%02" PRIx64, kind, number);
	return name;
}

static const char *look_up(const struct code *code, uint64_t mgmt_class, uint64_t number)
{
	for (; code->name; code++)
		if (code->number == number &&
		    (code->only_in_class == ANY_CLASS || code->only_in_class == mgmt_class))
			break;
	return code->name;
}

struct code_name completion_status_name(uint64_t status)
{
	return named(status < ARRAY_SIZE(completion_statuses) ? completion_statuses[status] : NULL,
		     "status", status);
}

struct code_name vendor_code_name(uint64_t vendor_err)
{
	struct code_name name;

	text_format(name.text, sizeof(name.text), "0x%" PRIx64, vendor_err);
	return name;
}

struct code_name mad_class_name(uint64_t mgmt_class)
{
	bool is_vendors = (mgmt_class >= 0x09 && mgmt_class <= 0x0f) ||
			  (mgmt_class >= 0x30 && mgmt_class <= 0x4f);

	return named(look_up(classes, ANY_CLASS, mgmt_class), is_vendors ? "vendor" : "class",
		     mgmt_class);
}

struct code_name mad_method_name(uint64_t mgmt_class, uint64_t method)
{
	return named(look_up(methods, mgmt_class, method), "method", method);
}

struct code_name mad_status_name(uint64_t mgmt_class, uint64_t status)
{
	return named(look_up(statuses, mgmt_class, status), "status", status);
}

/* A name either holds its number, or is a word for a small one. */
static void narrow_down(const char *name, uint64_t *least, uint64_t *most)
{
	const char *digits = strstr(name, "0x");
	uint64_t number = digits ? strtoull(digits, NULL, 16) : 0;

	*least = MAX_OF(*least, number);
	*most = MIN_OF(*most, digits ? number : HIGHEST_CODE_WITH_A_NAME);
}

int64_t code_named(const char *name, struct code_name (*name_of)(uint64_t number), uint64_t least,
		   uint64_t most)
{
	for (narrow_down(name, &least, &most); least <= most; least++) {
		struct code_name given = name_of(least);

		if (strcmp(given.text, name) == 0)
			return (int64_t)least;
	}
	return -1;
}

int64_t mad_code_named(const char *name, uint64_t mgmt_class,
		       struct code_name (*name_of)(uint64_t mgmt_class, uint64_t number),
		       uint64_t least, uint64_t most)
{
	for (narrow_down(name, &least, &most); least <= most; least++) {
		struct code_name given = name_of(mgmt_class, least);

		if (strcmp(given.text, name) == 0)
			return (int64_t)least;
	}
	return -1;
}

uint16_t mad_reply_status(uint64_t mgmt_class, uint64_t field)
{
	/* The tracepoint copies the header's bytes as they are. */
	uint16_t status = be16toh((uint16_t)field);

	/* Every directed-route reply has this bit set. */
	return mgmt_class == CLASS_DIRECTED_ROUTE ? (uint16_t)(status & ~DIRECTION_BIT) : status;
}
