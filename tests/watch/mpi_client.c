/* SPDX-License-Identifier: MIT */
/*
 * Broadcasts so many bytes to the other rank: mpi_client BYTES
 * It loads Open MPI by name, so that the lab needs neither its headers nor a Fortran compiler.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

static void *find(const char *name)
{
	void *library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
	void *symbol = library ? dlsym(library, name) : NULL;

	if (!symbol)
		errx(1, "%s", dlerror());
	return symbol;
}

/* An error of MPI ends the program. */
int main(int count, char **words)
{
	int size = count == 2 ? (int)strtol(words[1], NULL, 10) : 1, rank;
	void *world = find("ompi_mpi_comm_world");
	char *data = calloc((size_t)size, 1);

	if (!data)
		err(1, "calloc");
	((int (*)(int *, char ***))find("MPI_Init"))(NULL, NULL);
	((int (*)(void *, int *))find("MPI_Comm_rank"))(world, &rank);
	data[size - 1] = (char)(rank == 0);
	((int (*)(void *, int, void *, int, void *))find("MPI_Bcast"))(
		data, size, find("ompi_mpi_byte"), 0, world);
	if (rank == 1 && data[size - 1])
		puts("received");
	free(data);
	return ((int (*)(void))find("MPI_Finalize"))();
}
