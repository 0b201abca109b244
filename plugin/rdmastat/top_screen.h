/* SPDX-License-Identifier: MIT */
/* Draws a view on the screen of ncurses, at whatever size that has. */
#pragma once

#include "top_view.h"

/* What the keys have chosen. */
struct top_screen {
	const struct top_order *order;
	bool is_paused;
	bool shows_keys;
	/* The first row shown, which drawing keeps in range; and how many fitted. */
	long first_row;
	long page_rows;

	const char *host;
	uint64_t interval_ns;
	bool has_colour;
};

void top_screen_start(struct top_screen *screen);
void top_screen_draw(struct top_screen *screen, const struct top_view *view);
