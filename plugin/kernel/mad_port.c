/* SPDX-License-Identifier: MIT */
#include "mad_port.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <string.h>
#include <unistd.h>

#define CLASS_VERSION 1

/* ibsim's preload catches open(), but not access(). */
bool mad_port_has_module(void)
{
	int fd = open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

int mad_port_open(const char *device, unsigned int port)
{
	int fd;

	/* libibumad would complain on the host's standard error. */
	if (!mad_port_has_module())
		return -ENOPKG;
	if (strlen(device) >= UMAD_CA_NAME_LEN)
		return -ENAMETOOLONG;
	fd = umad_open_port(device, (int)port);
	/* -EIO stands for any failure of open(), and other errors for not finding the port. */
	if (fd < 0)
		return fd == -EIO && errno ? -errno : -ENODEV;
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

int mad_port_register(int fd, int class_code)
{
	int id = umad_register(fd, class_code, CLASS_VERSION, 0, NULL);

	return id < 0 && errno ? -errno : id;
}
