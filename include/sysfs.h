/* SPDX-License-Identifier: MIT */
/* Sysfs files, and saved copies of them. Functions return 0 or a negative errno. */
#pragma once

#include <stdatomic.h>

#include "util.h"

/* How many more descriptors may be kept open. They are the host's, and other plugins need some. */
struct descriptor_budget {
	atomic_int left;
};

bool descriptor_budget_take(struct descriptor_budget *budget);
void descriptor_budget_return(struct descriptor_budget *budget);

/* A file that is read again and again. Zeroed, it is closed. */
struct sysfs_file {
	int fd;
	bool is_open;
};

/* A directory, named in parts so that a kept file costs no formatting: base/ports/N/name. */
struct sysfs_dir {
	const char *base;
	/* SYSFS_NO_PORT for what is directly under @base. */
	int port;
	/* "" for the port's or the base's own files. */
	const char *name;
};
#define SYSFS_NO_PORT (-1)

/* Reads a line without its trailing white space. -EOVERFLOW if it does not fit. */
int sysfs_read_text(const struct sysfs_dir *dir, const char *name, char *text, size_t size);
int sysfs_read_number(const struct sysfs_dir *dir, const char *name, uint64_t *value);

/* As sysfs_read_number(), keeping the file open if the budget allows. */
int sysfs_file_read_number(struct sysfs_file *file, struct descriptor_budget *budget,
			   const struct sysfs_dir *dir, const char *name, uint64_t *value);
void sysfs_file_close(struct sysfs_file *file, struct descriptor_budget *budget);

bool sysfs_exists(const struct sysfs_dir *dir, const char *name);
/* The last component of a link's target. */
int sysfs_read_link(const struct sysfs_dir *dir, const char *name, char *target, size_t size);

/* Calls @visit for each entry but hidden ones, until it returns an error, which is passed on. */
int sysfs_list(const struct sysfs_dir *dir,
	       int (*visit)(void *arg, const char *name, uint64_t inode), void *arg);

/* False for a saved tree. */
bool sysfs_is_mounted_at(const char *root);

/* "17", "0x1f" or "4: ACTIVE". -ENODATA for anything else, such as "N/A (no PMA)". */
int sysfs_parse_number(const char *text, uint64_t *value);
/* "2.5 Gb/sec (1X SDR)". @lanes is 0 if the text does not say. */
int sysfs_parse_rate(const char *text, uint64_t *bits_per_second, uint64_t *lanes);
