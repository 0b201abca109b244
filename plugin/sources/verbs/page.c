/* SPDX-License-Identifier: MIT */
#include "page.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "../traced/codes.h"

/* The offer may have waited, and an increase is only to be kept from being absurd. */
#define SPARE_SECONDS 60

void page_reader_start(struct page_reader *reader, const struct watch_offer *offer, uint64_t now_ns)
{
	*reader = (struct page_reader){ .counted = offer->before, .read_ns = now_ns };
	memcpy(reader->examples_seen, offer->before.of_kind, sizeof(reader->examples_seen));
}

static uint64_t take_increase(uint64_t *counted, uint64_t total, uint64_t most,
			      struct page_news *news)
{
	uint64_t increase = total - *counted;
	bool is_plausible = total >= *counted && increase <= most;

	*counted = total;
	news->is_implausible |= !is_plausible;
	return is_plausible ? increase : 0;
}

static void copy_example(struct watch_example *copy, const struct watch_example *shared)
{
	memcpy(copy, shared, sizeof(*copy));
	/* So that the compiler checks the copy, and does not go back to the page. */
	atomic_signal_fence(memory_order_seq_cst);
	copy->device[sizeof(copy->device) - 1] = '\0';
	for (char *c = copy->device; *c; c++)
		if (!(isascii(*c) && isalnum(*c)) && !strchr("_-.", *c))
			*c = '?';
}

static void read_kind(struct page_reader *reader, const struct watch_page *page, size_t position,
		      uint64_t count, struct page_news *news)
{
	const struct watch_kind *shared = &page->kinds[position];
	uint64_t example_number = shared->example_number, key = shared->key;
	struct kind_news kind = { .status = (uint32_t)(key >> 32),
				  .vendor_code = (uint32_t)key,
				  .count = count,
				  .has_example = example_number > reader->examples_seen[position] };

	if (!kind.count && !kind.has_example)
		return;
	if (kind.status == 0 || kind.status == COMPLETION_FLUSHED || kind.status > MAX_STATUS) {
		news->is_implausible = true;
		return;
	}
	/* Its error came just after the totals were read, and is for the next reading. */
	kind.has_example &= example_number <= reader->counted.of_kind[position];
	if (kind.has_example) {
		reader->examples_seen[position] = example_number;
		copy_example(&kind.example, &shared->example);
	}
	news->errors += count;
	if (kind.count || kind.has_example)
		news->kinds[news->kind_count++] = kind;
}

void page_read(struct page_reader *reader, const struct watch_page *page, uint64_t now_ns,
	       struct page_news *news)
{
	uint64_t seconds =
		(now_ns - MIN_OF(reader->read_ns, now_ns)) / NS_PER_SECOND + SPARE_SECONDS;
	uint64_t most = seconds * MAX_COMPLETIONS_A_SECOND;
	struct watch_totals totals = watch_page_totals(page), *counted = &reader->counted;

	reader->read_ns = now_ns;
	news->kind_count = 0;
	news->is_implausible = false;
	news->posted_bytes = take_increase(&counted->posted_bytes, totals.posted_bytes,
					   seconds * MAX_BYTES_A_SECOND, news);
	news->flushes = take_increase(&counted->flushes, totals.flushes, most, news);
	news->errors = take_increase(&counted->other_errors, totals.other_errors, most, news);
	for (size_t i = 0; i < WATCH_KINDS; i++)
		read_kind(reader, page, i,
			  take_increase(&counted->of_kind[i], totals.of_kind[i], most, news), news);
}

void example_describe(char *text, size_t size, const struct watch_example *example,
		      const char *device)
{
	const struct watch_peer *peer = &example->peer;
	char gid[INET6_ADDRSTRLEN] = "", qp[24] = "an unknown QP", far[96] = "", part[64];

	if (example->known & WATCH_HAS_QP)
		text_format(qp, sizeof(qp), "QP %" PRIu32, example->qp_number);
	if (peer->known & WATCH_HAS_LID) {
		text_format(part, sizeof(part), "LID %u", peer->lid);
		text_list_add(far, sizeof(far), part);
	}
	if (peer->known & WATCH_HAS_GID && inet_ntop(AF_INET6, peer->gid, gid, sizeof(gid))) {
		text_format(part, sizeof(part), "GID %s", gid);
		text_list_add(far, sizeof(far), part);
	}
	if (peer->known & WATCH_HAS_QP) {
		text_format(part, sizeof(part), "QP %" PRIu32, peer->qp_number);
		text_list_add(far, sizeof(far), part);
	}
	text_format(text, size, "on %s, %s, to %s", device, qp, far[0] ? far : "an unknown peer");
}
