/* SPDX-License-Identifier: MIT */
/* A preload for servers that have no option for it: they listen on loopback, not on every address.
 */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t length)
{
	const struct sockaddr *given = address.__sockaddr__;
	struct sockaddr_in6 six;
	struct sockaddr_in four;

	if (given->sa_family == AF_INET && address.__sockaddr_in__->sin_addr.s_addr == INADDR_ANY) {
		four = *address.__sockaddr_in__;
		four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		given = (struct sockaddr *)&four;
	} else if (given->sa_family == AF_INET6 &&
		   IN6_IS_ADDR_UNSPECIFIED(&address.__sockaddr_in6__->sin6_addr)) {
		six = *address.__sockaddr_in6__;
		six.sin6_addr = in6addr_loopback;
		given = (struct sockaddr *)&six;
	}
	return (int)syscall(SYS_bind, socket, given, length);
}
