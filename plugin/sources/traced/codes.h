/* SPDX-License-Identifier: MIT */
/* Names for the numbers in MADs and completions. One that has no name is given as "class_0x42". */
#pragma once

#include "base.h"

struct code_name {
	char text[32];
};

#define COMPLETION_FLUSHED 5

struct code_name completion_status_name(uint64_t status);
/* "0xf9" */
struct code_name vendor_code_name(uint64_t vendor_err);

struct code_name mad_class_name(uint64_t mgmt_class);
struct code_name mad_method_name(uint64_t mgmt_class, uint64_t method);
struct code_name mad_status_name(uint64_t mgmt_class, uint64_t status);

/*
 * The ways back: the number that has this name, or -1. @name_of is one of the above, and the number
 * is from @least to @most.
 */
int64_t code_named(const char *name, struct code_name (*name_of)(uint64_t number), uint64_t least,
		   uint64_t most);
int64_t mad_code_named(const char *name, uint64_t mgmt_class,
		       struct code_name (*name_of)(uint64_t mgmt_class, uint64_t number),
		       uint64_t least, uint64_t most);

/* The status of a reply, from its tracepoint's field; 0 if it reports no error. */
uint16_t mad_reply_status(uint64_t mgmt_class, uint64_t field);
