/* SPDX-License-Identifier: MIT */
/* What each status of a completion says, and what is usually behind it. */
#include "completion_status.h"

#include <string.h>
#include <strings.h>

#include "../traced/codes.h"

#define RENDEZVOUS_INCOMPLETE 23

#define A_BUG "report it to the authors of the application or its library"
#define SEE_LOG "see the kernel's log, and give the vendor code to the adapter's vendor"

/* By enum ibv_wc_status. The gaps are for reliable datagrams, which no adapter has. */
static const struct cause causes[] = {
	[1] = { "local length error",
		"A message was longer than the receive buffer, or than the port allows.",
		"check that both sides agree on the sizes of messages" },
	[2] = { "local QP operation error",
		"The adapter found a work request that is not valid for its QP.", A_BUG },
	[4] = { "local protection error",
		"A buffer lies outside its memory region, or the region has gone. With GPU memory, the adapter may be unable to reach it.",
		"look for a buffer that was freed while in use; with GPUs, check PCIe ACS, the IOMMU and the peer memory module" },
	[5] = { "work request flushed",
		"The QP had already failed or been closed, so the request was cancelled.",
		"look for an earlier error with another status, here or on the peer" },
	[6] = { "memory window bind error",
		"A memory window was bound without the rights to its region.", A_BUG },
	[7] = { "bad response", "The peer answered with a packet that does not fit the request.",
		"compare both adapters' firmware; " SEE_LOG },
	[8] = { "local access error",
		"The peer wrote with immediate data to memory here that it may not write.",
		"look for a region that was deregistered while the peer still used it" },
	[9] = { "remote invalid request",
		"The peer rejected the request: the message was too long for its buffer, or its QP does not allow the operation.",
		"look at the peer's own error, and check that both sides have the same settings and MTU" },
	[10] = { "remote access error",
		 "The peer refused a read, write or atomic: the key, range or rights were wrong, often because it had freed the memory.",
		 "look at the peer's process, which may have been ending; the network is not at fault" },
	[11] = { "remote operation error",
		 "The peer could not complete the request, usually because of a bad receive buffer.",
		 "look at the peer's own error" },
	[12] = { "transport retries exceeded",
		 "The peer stopped answering. Most often its process or node had died; otherwise a link is down, or packets are lost or have no route.",
		 "see first whether the peer's process ended earlier; then check both links and the path, and on RoCE the GID index, MTU and flow control" },
	[13] = { "receiver-not-ready retries exceeded",
		 "The peer answered, but had posted no receive buffer: its process is too slow, or hangs.",
		 "look at the peer's process, or raise the QP's rnr_retry; the network is not at fault" },
	[16] = { "remote abort", "The peer gave up the operation.",
		 "look at the peer's own error" },
	[19] = { "fatal error", "The adapter or its driver has failed, or was reset.", SEE_LOG },
	[20] = { "response timeout", "The peer did not answer in time.",
		 "check the peer's process, and both links" },
	[21] = { "general error", "The driver has no better status; the vendor code may tell more.",
		 SEE_LOG },
	[22] = { "tag matching error",
		 "A tag could not be removed from the adapter's list, usually because a message had just matched it.",
		 "nothing, unless the application fails too" },
	[RENDEZVOUS_INCOMPLETE] = { "tag matching rendezvous incomplete",
				    "The adapter has left a large message for software to fetch, which is no error.",
				    "nothing" },
};

const struct cause *status_cause(uint64_t status)
{
	static const struct cause unusual = { "unusual status",
					      "Adapters seldom or never give this status.",
					      SEE_LOG };

	return status < ARRAY_SIZE(causes) && causes[status].words ? &causes[status] : &unusual;
}

bool status_find(const char *typed, struct known_status *found)
{
	static const char prefix[] = "IBV_WC_";

	if (strncasecmp(typed, prefix, strlen(prefix)) == 0)
		typed += strlen(prefix);
	for (unsigned int status = 1; status < ARRAY_SIZE(causes); status++) {
		struct code_name name = completion_status_name(status);
		char digits[16];

		text_format(digits, sizeof(digits), "%u", status);
		if (strcmp(typed, digits) != 0 && strcasecmp(typed, name.text) != 0)
			continue;
		found->number = status;
		text_copy(found->name, sizeof(found->name), name.text);
		if (status == COMPLETION_FLUSHED)
			text_copy(found->series, sizeof(found->series), "derive-job_wc_flushed");
		else if (status == RENDEZVOUS_INCOMPLETE)
			text_copy(found->series, sizeof(found->series), "not counted");
		else
			text_format(found->series, sizeof(found->series),
				    "errors-job_wc_%s_vendor_{code}", name.text);
		return true;
	}
	return false;
}
