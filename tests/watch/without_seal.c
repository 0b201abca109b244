/* SPDX-License-Identifier: MIT */
/* A preload that refuses F_SEAL_FUTURE_WRITE, as EL8's kernel does. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

int fcntl(int file, int command, ...)
{
	va_list rest;
	long argument;

	va_start(rest, command);
	argument = va_arg(rest, long);
	va_end(rest);
	if (command == F_ADD_SEALS && argument & F_SEAL_FUTURE_WRITE) {
		errno = EINVAL;
		return -1;
	}
	return (int)syscall(SYS_fcntl, file, command, argument);
}

int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));
