/* SPDX-License-Identifier: MIT */
#include "guarded_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

void *guarded_buffer_reserve(struct guarded_buffer *buffer, size_t size)
{
	size_t page = (size_t)getpagesize();
	void *bytes;

	if (size <= buffer->size)
		return buffer->bytes;
	guarded_buffer_release(buffer);
	size = (size + page - 1) / page * page;
	bytes = mmap(NULL, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (bytes == MAP_FAILED)
		return allocation_note(NULL);
	*buffer = (struct guarded_buffer){ bytes, size };
	if (mprotect(bytes, size, PROT_READ | PROT_WRITE))
		guarded_buffer_release(buffer);
	return allocation_note(buffer->bytes);
}

void guarded_buffer_release(struct guarded_buffer *buffer)
{
	if (buffer->bytes)
		munmap(buffer->bytes, buffer->size + (size_t)getpagesize());
	*buffer = (struct guarded_buffer){ 0 };
}
