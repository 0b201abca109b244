/* SPDX-License-Identifier: MIT */
#include "socket_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base.h"

/*
 * While the daemon is stopped, each that waits keeps a descriptor in flight. Past their descriptor
 * limit, usually 1,024, the kernel lets a user's programs pass no more to each other.
 */
#define BACKLOG 512

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int prepare_directory(const char *path)
{
	char copy[SOCKET_PATH_SIZE];
	const char *directory;
	struct stat status;

	text_copy(copy, sizeof(copy), path);
	directory = dirname(copy);
	/* Whatever the daemon's umask. */
	if (mkdir(directory, 0755) == 0)
		chmod(directory, 0755);
	else if (errno != EEXIST)
		return -errno;
	if (stat(directory, &status))
		return -errno;
	if (status.st_mode & (S_IWGRP | S_IWOTH) || (status.st_uid && status.st_uid != geteuid()))
		return -EPERM;
	return 0;
}

static int take_lock(struct socket_file *file)
{
	char path[SOCKET_PATH_SIZE + sizeof(".lock")];

	text_format(path, sizeof(path), "%s.lock", file->address.sun_path);
	file->lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (file->lock < 0)
		return -errno;
	if (flock(file->lock, LOCK_EX | LOCK_NB))
		return errno == EWOULDBLOCK ? -EADDRINUSE : -errno;
	return 0;
}

/* The lock keeps out our own kind. Only a refused connection shows that nobody else listens. */
static int remove_if_dead(const struct sockaddr_un *address)
{
	struct stat status;
	int probe, error;

	if (lstat(address->sun_path, &status))
		return errno == ENOENT ? 0 : -errno;
	if (!S_ISSOCK(status.st_mode))
		return -ENOTSOCK;
	probe = new_socket();
	if (probe < 0)
		return -errno;
	error = connect(probe, (const struct sockaddr *)address, sizeof(*address)) ? errno : 0;
	close(probe);
	if (error != ECONNREFUSED)
		return -EADDRINUSE;
	return unlink(address->sun_path) ? -errno : 0;
}

static int start_listening(struct socket_file *file)
{
	file->socket = new_socket();
	if (file->socket < 0 ||
	    bind(file->socket, (struct sockaddr *)&file->address, sizeof(file->address)) ||
	    chmod(file->address.sun_path, 0666) || listen(file->socket, BACKLOG))
		return -errno;
	return 0;
}

int socket_file_open(struct socket_file *file, const char *path)
{
	int status = prepare_directory(path);

	*file = (struct socket_file){ .address.sun_family = AF_UNIX, .socket = -1, .lock = -1 };
	text_copy(file->address.sun_path, SOCKET_PATH_SIZE, path);
	if (status == 0)
		status = take_lock(file);
	if (status == 0)
		status = remove_if_dead(&file->address);
	if (status == 0)
		status = start_listening(file);
	if (status && file->socket >= 0)
		close(file->socket);
	if (status && file->lock >= 0)
		close(file->lock);
	return status;
}

int socket_file_remove(struct socket_file *file)
{
	unlink(file->address.sun_path);
	close(file->lock);
	return file->socket;
}
