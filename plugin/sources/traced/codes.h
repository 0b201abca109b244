/* SPDX-License-Identifier: MIT */
/* Names for the numbers in MADs and completions. One that has no name is given as "class_0x42". */
#pragma once

#include "util.h"

struct code_name {
	char text[32];
};

#define COMPLETION_FLUSHED 5

struct code_name completion_status_name(uint64_t status);
/* "nfs_client_recv_wr_flush_err_vendor_0xf9" */
void completion_name(char *out, size_t size, const char *user, const char *operation,
		     uint64_t status, uint64_t vendor_err);

struct code_name mad_class_name(uint64_t mgmt_class);
struct code_name mad_method_name(uint64_t mgmt_class, uint64_t method);
struct code_name mad_status_name(uint64_t mgmt_class, uint16_t status);

/* The status of a reply, from its tracepoint's field; 0 if it reports no error. */
uint16_t mad_reply_status(uint64_t mgmt_class, uint64_t field);
