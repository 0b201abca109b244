/* SPDX-License-Identifier: MIT */
/* The one message of a connection. Nothing here waits, whatever was sent. */
#pragma once

#include "disposal.h"
#include "watch_page.h"

/*
 * Maps the page that @user has offered, for page_unmap(). -EAGAIN if nothing has come yet, -EPIPE
 * if nothing will, -EBUSY if the user's descriptors cannot be taken now, and otherwise -EPROTO.
 */
int offer_receive(int connection, struct disposal *disposal, uid_t user, struct watch_offer *offer,
		  const struct watch_page **page);
void page_unmap(const struct watch_page *page);

void connection_close(int connection);

/* Then no process can make a page that is safe to read. */
bool kernel_lacks_seals(void);
