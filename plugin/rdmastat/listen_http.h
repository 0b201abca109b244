/* SPDX-License-Identifier: MIT */
/* An HTTP server of one page, in a thread of its own. No client can make its caller wait. */
#pragma once

#include "base.h"

struct http_server;

/*
 * Takes over the socket, which a failure may leave open until the process ends.
 * A page is served for at most @lifetime_ns, and a client gets as long, up
 * to a minute, to ask and again to take its answer. Returns NULL with @error set.
 */
struct http_server *http_start(int listening, uint64_t lifetime_ns, struct error *error);
/* Takes over @page, which all clients share. It fails only for lack of memory. */
bool http_publish(struct http_server *server, char *page, size_t size);
/* Ends every connection, and frees @server. */
void http_stop(struct http_server *server);
