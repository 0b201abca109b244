/* SPDX-License-Identifier: MIT */
/*
 * Preloaded, it counts allocations in the file $LAB_ALLOCATIONS: all those in the plugin's threads,
 * whichever library makes them, and those that rdma.so makes itself in collectd's threads.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static atomic_ullong *allocations;

__attribute__((constructor)) static void map_counter(void)
{
	const char *path = getenv("LAB_ALLOCATIONS");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	void *page = mmap(NULL, sizeof(*allocations), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		abort();
	allocations = page;
	close(fd);
}

static void count(void *caller)
{
	struct dl_find_object object;
	char thread[16] = "";

	prctl(PR_GET_NAME, thread);
	if (allocations &&
	    (strcmp(thread, "rdma") == 0 || (_dl_find_object(caller, &object) == 0 &&
					     strstr(object.dlfo_link_map->l_name, "/rdma.so"))))
		atomic_fetch_add(allocations, 1);
}

void *malloc(size_t size)
{
	count(__builtin_return_address(0));
	return __libc_malloc(size);
}

void *calloc(size_t items, size_t size)
{
	count(__builtin_return_address(0));
	return __libc_calloc(items, size);
}

void *realloc(void *block, size_t size)
{
	count(__builtin_return_address(0));
	return __libc_realloc(block, size);
}

void *reallocarray(void *block, size_t items, size_t size)
{
	count(__builtin_return_address(0));
	return __libc_realloc(block, items * size);
}
