/* SPDX-License-Identifier: MIT */
/* A listening socket that every user can reach, and that is never taken from another listener. */
#pragma once

#include <sys/un.h>

#define SOCKET_PATH_SIZE sizeof(((struct sockaddr_un *)0)->sun_path)

struct socket_file {
	struct sockaddr_un address;
	int socket;
	/* Of PATH.lock, which is held for as long as the socket is ours. */
	int lock;
};

/*
 * @path is absolute, and fits. -EADDRINUSE if someone listens there, -ENOTSOCK if something else
 * has the name, and -EPERM if another user could replace it.
 */
int socket_file_open(struct socket_file *file, const char *path);
/* Returns the socket, which is the caller's to close. */
int socket_file_remove(struct socket_file *file);
