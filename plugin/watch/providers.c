/* SPDX-License-Identifier: MIT */
/* Finds the libibverbs behind a provider, which may be a local copy with a name of its own. */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "watch.h"

/* The values of IBVERBS_PABI_VERSION whose hooked functions were read in rdma-core's source. */
#define ABI(number)                                \
	{                                          \
		number, "IBVERBS_PRIVATE_" #number \
	}
static const struct {
	unsigned int number;
	const char *version;
} known_abis[] = { ABI(25), ABI(33), ABI(34), ABI(57), ABI(59), ABI(64), ABI(65) };

#define MAX_PROVIDERS 16

/* Before glibc 2.34 these are in libdl, which any process that has libibverbs has loaded. */
#pragma weak dlopen
#pragma weak dlsym
#pragma weak dlvsym
#pragma weak dlerror

/* Their versions of 2.34 would keep every program in an older container from starting. */
#if __GLIBC_PREREQ(2, 34) && defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#elif __GLIBC_PREREQ(2, 34) && (defined(__aarch64__) || (defined(_CALL_ELF) && _CALL_ELF == 2))
#define FIRST_GLIBC "GLIBC_2.17"
#endif
#ifdef FIRST_GLIBC
__asm__(".symver dlopen,dlopen@" FIRST_GLIBC);
__asm__(".symver dlsym,dlsym@" FIRST_GLIBC);
__asm__(".symver dlvsym,dlvsym@" FIRST_GLIBC);
__asm__(".symver dlerror,dlerror@" FIRST_GLIBC);
#endif

static const char *const hook_names[HOOK_COUNT] = {
	[HOOK_MODIFY_QP] = "ibv_cmd_modify_qp",
	[HOOK_MODIFY_QP_EX] = "ibv_cmd_modify_qp_ex",
	[HOOK_CREATE_CQ_EX] = "ibv_cmd_create_cq_ex",
	[HOOK_CREATE_CQ_EX2] = "ibv_cmd_create_cq_ex2",
	[HOOK_DESTROY_CQ] = "ibv_cmd_destroy_cq",
};

static struct {
	struct provider provider;
	atomic_bool is_ready;
} providers[MAX_PROVIDERS];
static atomic_uint provider_count;

struct segment {
	uintptr_t address, start, end;
	const char *file;
};

static int find_segment(struct dl_phdr_info *object, size_t size, void *arg)
{
	struct segment *segment = arg;

	(void)size;
	for (unsigned int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *header = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + header->p_vaddr;

		if (header->p_type != PT_LOAD || segment->address - start >= header->p_memsz)
			continue;
		segment->start = start;
		segment->end = start + header->p_memsz;
		segment->file = object->dlpi_name;
		return 1;
	}
	return 0;
}

static struct segment segment_at(const void *address)
{
	struct segment segment = { .address = (uintptr_t)address, .file = "" };

	dl_iterate_phdr(find_segment, &segment);
	return segment;
}

static bool is_in(const void *function, const char *library)
{
	const char *file = segment_at(function).file, *slash = strrchr(file, '/');

	return strncmp(slash ? slash + 1 : file, library, strlen(library)) == 0;
}

/* It is never closed, so what we remember of the library stays true. */
static void *hold_library(const char *file)
{
	return file[0] ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static unsigned int abi_of(void *library)
{
	/* musl has no versions. */
	for (size_t i = 0; dlvsym && i < sizeof(known_abis) / sizeof(known_abis[0]); i++)
		if (dlvsym(library, hook_names[HOOK_MODIFY_QP], known_abis[i].version))
			return known_abis[i].number;
	return 0;
}

static bool is_ours(const void *function)
{
	return segment_at(function).start == segment_at((const void *)is_ours).start;
}

static void *find_real(void *caller, const char *name)
{
	void *next = dlsym(RTLD_NEXT, name), *own = caller ? dlsym(caller, name) : NULL, *usual;

	/* Another preload keeps its turn, unless it is a copy of this one. */
	if (next && !is_in(next, "libibverbs") && !is_in(next, "librdmawatch"))
		return next;
	/* With no preload before us, any other name is a static or renamed libibverbs. */
	if (own &&
	    (is_in(own, "libibverbs") || (is_ours(dlsym(RTLD_DEFAULT, name)) && !is_ours(own))))
		return own;
	if (next)
		return next;
	/* The caller is an earlier preload, and libibverbs was opened locally. */
	usual = hold_library("libibverbs.so.1");
	return usual ? dlsym(usual, name) : NULL;
}

static bool is_switched_off(void)
{
	const char *setting = getenv("RDMAWATCH");

	return setting && (strcmp(setting, "off") == 0 || strcmp(setting, "no") == 0 ||
			   strcmp(setting, "0") == 0);
}

static struct provider examine(const void *address)
{
	struct segment segment = segment_at(address);
	struct provider provider = { .start = segment.start, .end = segment.end };
	void *library;

	if (!dlopen || !dlsym || !dlerror)
		return provider;
	library = hold_library(segment.file);
	for (size_t i = 0; i < HOOK_COUNT; i++)
		provider.real[i] = (any_function)find_real(library, hook_names[i]);
	if (library && !is_switched_off()) {
		provider.abi = abi_of(library);
		provider.qp_to_qp_ex = dlsym(library, "ibv_qp_to_qp_ex");
	}
	/* Or the program would take our failed lookups for its own. */
	dlerror();
	return provider;
}

struct provider provider_at(const void *address)
{
	struct thread_state state;
	struct provider provider;
	unsigned int place;

	for (size_t i = 0; i < MAX_PROVIDERS; i++)
		if (providers[i].is_ready &&
		    provider_owns(&providers[i].provider, (any_function)address))
			return providers[i].provider;
	state = thread_state_save();
	provider = examine(address);
	thread_state_restore(state);
	/* Threads that arrive together need only one place. */
	for (size_t i = 0; i < MAX_PROVIDERS; i++)
		if (providers[i].is_ready && providers[i].provider.start == provider.start)
			return provider;
	place = provider_count < MAX_PROVIDERS ? provider_count++ : MAX_PROVIDERS;
	if (place < MAX_PROVIDERS) {
		providers[place].provider = provider;
		providers[place].is_ready = true;
	}
	return provider;
}
