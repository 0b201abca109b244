/* SPDX-License-Identifier: MIT */
/*
 * The input is an application's offer, and then what it writes to its page: each step is a word's
 * place in two bytes, and the word. The page is read after each. The offer goes by a real socket.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz.h"
#include "sources/verbs/offer.h"
#include "sources/verbs/page.h"

#define PAGE_WORDS (sizeof(struct watch_page) / sizeof(uint64_t))
#define STEP_SIZE (sizeof(uint16_t) + sizeof(uint64_t))
/* A reading a second, and the minute that is always allowed. */
#define SECONDS 61

#define require(condition) ((condition) ? (void)0 : abort())

static uint64_t *make_page(int *file)
{
	uint64_t *words;

	*file = memfd_create("page", MFD_ALLOW_SEALING);
	require(fallocate(*file, 0, 0, sizeof(struct watch_page)) == 0);
	words = mmap(NULL, sizeof(struct watch_page), PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
	require(words != MAP_FAILED && fcntl(*file, F_ADD_SEALS, WATCH_SEALS) == 0);
	return words;
}

/* NULL if it is refused. */
static const struct watch_page *offer_page(int file, struct iovec text, struct watch_offer *offer)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &text,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	struct disposal *disposal = disposal_new();
	const struct watch_page *page = NULL;
	int ends[2], status;

	memcpy(CMSG_DATA(&control.header), &file, sizeof(file));
	require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
	require(sendmsg(ends[0], &message, 0) >= 0);
	status = offer_receive(ends[1], disposal, 0, offer, &page);
	require((status == 0) == (page != NULL));
	close(ends[0]);
	close(ends[1]);
	disposal_free(disposal);
	return page;
}

static void check_kind(const struct kind_news *kind)
{
	char text[192];

	require(kind->status > 0 && kind->status != 5 && kind->status <= MAX_STATUS);
	require(kind->count <= SECONDS * MAX_COMPLETIONS_A_SECOND);
	if (!kind->has_example)
		return;
	example_describe(text, sizeof(text), &kind->example, kind->example.device);
	for (const char *c = text; *c; c++)
		require(*c >= ' ' && *c <= '~' && !strchr("\"\\;%", *c));
}

static void check_news(const struct page_news *news)
{
	uint64_t errors = 0;

	require(news->posted_bytes <= SECONDS * MAX_BYTES_A_SECOND);
	require(news->flushes <= SECONDS * MAX_COMPLETIONS_A_SECOND);
	require(news->kind_count <= WATCH_KINDS);
	for (size_t i = 0; i < news->kind_count; i++) {
		check_kind(&news->kinds[i]);
		errors += news->kinds[i].count;
	}
	require(errors <= news->errors);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct watch_offer offer;
	struct iovec text = { (void *)data, MIN_OF(size, sizeof(offer)) };
	struct page_reader reader;
	struct page_news news;
	uint64_t now_ns = 0;
	int file;
	uint64_t *words = make_page(&file);
	const struct watch_page *page = offer_page(file, text, &offer);

	if (page)
		page_reader_start(&reader, &offer, now_ns);
	for (size_t at = sizeof(offer); page && at + STEP_SIZE <= size; at += STEP_SIZE) {
		uint16_t place;

		memcpy(&place, data + at, sizeof(place));
		memcpy(&words[place % PAGE_WORDS], data + at + sizeof(place), sizeof(*words));
		now_ns += NS_PER_SECOND;
		page_read(&reader, page, now_ns, &news);
		check_news(&news);
		/* Nothing is counted twice. */
		page_read(&reader, page, now_ns, &news);
		require(!news.posted_bytes && !news.errors && !news.flushes && !news.kind_count);
	}
	page_unmap(page);
	munmap(words, sizeof(*page));
	close(file);
	return 0;
}
