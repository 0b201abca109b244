/* SPDX-License-Identifier: MIT */
/*
 * Memory for a reply whose size the kernel does not check. It ends in a page that cannot be
 * written, so that a reply which is too long fails with EFAULT and overwrites nothing.
 */
#pragma once

#include "base.h"

/* Zeroed, it is empty. */
struct guarded_buffer {
	void *bytes;
	size_t size;
};

/* Returns room for at least @size bytes, or NULL. What it held is lost if it has to grow. */
void *guarded_buffer_reserve(struct guarded_buffer *buffer, size_t size);
void guarded_buffer_release(struct guarded_buffer *buffer);
