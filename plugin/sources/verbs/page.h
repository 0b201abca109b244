/* SPDX-License-Identifier: MIT */
/* Reading a page that its owner may fill with anything, and change at any moment. */
#pragma once

#include "base.h"
#include "watch_page.h"

/* Nothing about a page is kept but this. */
struct page_reader {
	struct watch_totals counted;
	uint64_t examples_seen[WATCH_KINDS];
	uint64_t read_ns;
};

/* What has happened since the last reading. */
struct page_news {
	uint64_t posted_bytes;
	uint64_t flushes;
	/* With those that are in none of @kinds. */
	uint64_t errors;
	struct kind_news {
		/* Neither a success nor a flush. */
		uint32_t status;
		uint32_t vendor_code;
		uint64_t count;
		/* Its device's name is then terminated, and has only harmless characters. */
		bool has_example;
		struct watch_example example;
	} kinds[WATCH_KINDS];
	size_t kind_count;
	/* Something in it cannot be true, and was left out. */
	bool is_implausible;
};

/* No process does more in a second. */
#define MAX_BYTES_A_SECOND UINT64_C(4000000000000)
#define MAX_COMPLETIONS_A_SECOND UINT64_C(100000000)
/* Providers number theirs from 0 to 23. */
#define MAX_STATUS 255

void page_reader_start(struct page_reader *reader, const struct watch_offer *offer,
		       uint64_t now_ns);
void page_read(struct page_reader *reader, const struct watch_page *page, uint64_t now_ns,
	       struct page_news *news);

/* "on mlx5_0, QP 17, to LID 4, QP 9". @device is the name to show. */
void example_describe(char *text, size_t size, const struct watch_example *example,
		      const char *device);
