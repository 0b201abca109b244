/* SPDX-License-Identifier: MIT */
#include "offer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/memfd.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Shrinking the file would raise SIGBUS here, and so would a huge page that cannot be had. */
static const struct watch_page *map_page(int file, int seals)
{
	struct statfs system;
	struct stat status;
	void *page;

	if ((seals & WATCH_SEALS) != WATCH_SEALS || fstatfs(file, &system) ||
	    system.f_type != TMPFS_MAGIC || fstat(file, &status) ||
	    status.st_size != sizeof(struct watch_page) ||
	    status.st_blocks * S_BLKSIZE < status.st_size)
		return NULL;
	page = mmap(NULL, sizeof(struct watch_page), PROT_READ, MAP_SHARED, file, 0);
	return page == MAP_FAILED ? NULL : page;
}

bool kernel_lacks_seals(void)
{
	int file = (int)syscall(SYS_memfd_create, "probe", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	bool lacks = file >= 0 && fcntl(file, F_ADD_SEALS, WATCH_SEALS) && errno == EINVAL;

	if (file >= 0)
		close(file);
	return lacks;
}

void page_unmap(const struct watch_page *page)
{
	if (page)
		munmap((void *)page, sizeof(*page));
}

int offer_receive(int connection, struct disposal *disposal, uid_t user, struct watch_offer *offer,
		  const struct watch_page **page)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = "" };
	/* Without the padding, in which a second descriptor would fit. */
	struct msghdr message = { .msg_iov = &(struct iovec){ offer, sizeof(*offer) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t length;
	int file, seals;

	if (!disposal_has_room(disposal, user))
		return -EBUSY;
	/* Only a look: taking the message would close here whatever else is attached. */
	length = recvmsg(connection, &message, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	if (length < 0)
		return errno == EAGAIN ? -EAGAIN : -EPIPE;
	if (!message.msg_controllen || control.header.cmsg_type != SCM_RIGHTS)
		return length ? -EPROTO : -EPIPE;
	memcpy(&file, CMSG_DATA(&control.header), sizeof(file));
	/* This comes first, since it asks no file system, and only memory has seals. */
	seals = fcntl(file, F_GET_SEALS);
	if (seals < 0) {
		dispose_of_file(disposal, user, file);
		return -EPROTO;
	}
	*page = NULL;
	if (length == sizeof(*offer) && !(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) &&
	    offer->layout == WATCH_LAYOUT)
		*page = map_page(file, seals);
	close(file);
	if (!*page)
		return -EPROTO;
	recv(connection, NULL, 0, MSG_DONTWAIT);
	return 0;
}

void connection_close(int connection)
{
	struct msghdr message = { 0 };
	int on = 1;

	/* With credentials to cut off, even an empty message differs from the end of the queue. */
	if (shutdown(connection, SHUT_RDWR) == 0 &&
	    setsockopt(connection, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) == 0 &&
	    recvmsg(connection, &message, MSG_PEEK | MSG_DONTWAIT) <= 0 && !message.msg_flags)
		close(connection);
	else
		dispose_of_socket(connection);
}
