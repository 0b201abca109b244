/* SPDX-License-Identifier: MIT */
#include "listen_address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* For each client; the kernel doubles it. Left alone, one that stops reading would hold 4 MiB. */
#define SEND_BUFFER_BYTES (128 * 1024)

int listen_address_parse(struct listen_address *address, const char *text, struct error *error)
{
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : "";
	size_t length = colon ? (size_t)(colon - text) : 0;
	bool is_bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
	const char *host = text + is_bracketed;

	length -= is_bracketed ? 2 : 0;
	if ((text[0] && !colon) || text_ends_with(text, "]"))
		return error_set(error, "\"%.100s\" is not of the form ADDRESS:PORT", text);
	if (length == 0)
		return error_set(
			error,
			"there is no default address; 127.0.0.1 serves this host, and 0.0.0.0 or [::] every network");
	if (strcspn(host, is_bracketed ? "[]/" : "[]/:") < length ||
	    length >= sizeof(address->host))
		return error_set(
			error,
			"\"%.100s\" is not a name or an address and a port, as in 127.0.0.1:19315 or [::1]:19315",
			text);
	if (!port[0] || port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > UINT16_MAX ||
	    !text_copy(address->port, sizeof(address->port), port))
		return error_set(error, "the port \"%.100s\" is not a number from 0 to 65535",
				 port);
	text_copy(address->host, length + 1, host);
	return 0;
}

static struct address_text describe(const struct listen_address *address)
{
	struct address_text described;

	text_format(described.text, sizeof(described.text),
		    strchr(address->host, ':') ? "[%s]:%s" : "%s:%s", address->host, address->port);
	return described;
}

static int open_socket(const struct addrinfo *place, struct address_text *bound)
{
	int descriptor = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_storage name;
	socklen_t size = sizeof(name);
	struct listen_address numeric;
	const int on = 1, off = 0, buffer = SEND_BUFFER_BYTES;

	if (descriptor < 0)
		return -errno;
	/* A restart must not wait for old connections, nor [::] depend on a sysctl. */
	if (setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(descriptor, SOL_SOCKET, SO_SNDBUF, &buffer, sizeof(buffer)) ||
	    (place->ai_family == AF_INET6 &&
	     setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off))) ||
	    bind(descriptor, place->ai_addr, place->ai_addrlen) || listen(descriptor, SOMAXCONN) ||
	    getsockname(descriptor, (struct sockaddr *)&name, &size) ||
	    getnameinfo((struct sockaddr *)&name, size, numeric.host, sizeof(numeric.host),
			numeric.port, sizeof(numeric.port), NI_NUMERICHOST | NI_NUMERICSERV)) {
		int status = errno ? -errno : -EINVAL;

		close(descriptor);
		return status;
	}
	*bound = describe(&numeric);
	return descriptor;
}

int listen_address_open(const struct listen_address *address, struct address_text *bound,
			struct error *error)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *places;
	int result = getaddrinfo(address->host, address->port, &hints, &places);

	if (result)
		return error_set(error, "cannot listen on %s: %s", describe(address).text,
				 result == EAI_SYSTEM ? errno_text(-errno) : gai_strerror(result));
	result = open_socket(places, bound);
	freeaddrinfo(places);
	if (result < 0)
		return error_set(error, "cannot listen on %s: %s", describe(address).text,
				 result == -EADDRNOTAVAIL ? "this host has no such address"
							  : errno_text(result));
	return result;
}
