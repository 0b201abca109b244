/* SPDX-License-Identifier: MIT */
/* A catalog file's section "ethernet", which maps the strings of ethtool -S to series. */
#pragma once

#include "catalog.h"
#include "catalog_syntax.h"

struct ethernet_rows {
	struct ethernet_row *items;
	size_t count;
};

/* Whatever it returns, @rows needs releasing. */
int ethernet_rows_parse(struct parser *parser, const config_setting_t *list,
			struct ethernet_rows *rows);
void ethernet_rows_release(struct ethernet_rows *rows);

/* If so, fills in all of @match but its rank. */
bool ethernet_row_matches(const struct ethernet_row *row, const char *driver, const char *string,
			  struct ethernet_match *match);
