/* SPDX-License-Identifier: MIT */
/* Sysfs files, and saved copies of them. Functions return 0 or a negative errno. */
#pragma once

#include <stdatomic.h>

#include "base.h"

#define DEVICE_CLASS "class/infiniband"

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

/* Gives the descriptor of the directory that relative paths start from, when one is needed. */
struct sysfs_anchor {
	int (*open)(struct sysfs_anchor *anchor);
	/* That directory is this entry of @parent, which is relative to the root. */
	const char *parent;
	const char *name;
};

/* A directory, named in parts so that a kept file costs no formatting: base/ports/N/name. */
struct sysfs_dir {
	const char *base;
	/* SYSFS_NO_PORT for what is directly under @base. */
	int port;
	/* "" for the port's or the base's own files. */
	const char *name;
	/* NULL if there is none. */
	struct sysfs_anchor *anchor;
};
#define SYSFS_NO_PORT (-1)

static inline struct sysfs_dir sysfs_dir_under(const char *root, const char *name)
{
	return (struct sysfs_dir){ root, SYSFS_NO_PORT, name, NULL };
}

/* In a saved tree, a file that could not be read holds this and the errno, which it gives again. */
#define SYSFS_SAVED_ERROR "read error "
/* The failure that a file's content stands for, or 0. */
int sysfs_saved_error(const char *bytes, size_t size);

/*
 * Reads a line without its trailing white space or padding. -EOVERFLOW if it does not fit, and
 * -EMPTY_FILE if there is not even a newline, which is what cp leaves of a read that failed.
 */
int sysfs_read_text(const struct sysfs_dir *dir, const char *name, char *text, size_t size);
int sysfs_read_number(const struct sysfs_dir *dir, const char *name, uint64_t *value);
/* Returns the length of a binary file, or of as much as fits. */
int sysfs_read_bytes(const struct sysfs_dir *dir, const char *name, void *bytes, size_t size);

/* As the first two, keeping the file open if the budget allows, or is NULL. */
int sysfs_file_read_text(struct sysfs_file *file, struct descriptor_budget *budget,
			 const struct sysfs_dir *dir, const char *name, char *text, size_t size);
int sysfs_file_read_number(struct sysfs_file *file, struct descriptor_budget *budget,
			   const struct sysfs_dir *dir, const char *name, uint64_t *value);
void sysfs_file_close(struct sysfs_file *file, struct descriptor_budget *budget);

/* A descriptor of @dir to start paths from, which the caller closes. */
int sysfs_open_directory(const struct sysfs_dir *dir);

/* A link exists even if its target does not. */
bool sysfs_exists(const struct sysfs_dir *dir, const char *name);
/* Neither a directory nor any kind of link. */
bool sysfs_is_plain_file(const struct sysfs_dir *dir, const char *name);
/* 0 if it is missing. In sysfs it survives a rename, and is new when the entry is made anew. */
uint64_t sysfs_inode(const struct sysfs_dir *dir, const char *name);
/* The last component of a link's target, also where a copy has put the target in its place. */
int sysfs_read_link(const struct sysfs_dir *dir, const char *name, char *target, size_t size);
/* All of the target, of a real link or of the text file that an archive has made of one. */
int sysfs_read_whole_link(const struct sysfs_dir *dir, const char *name, char *target, size_t size);

/*
 * Calls @visit for each entry, until it returns an error, which is passed on. Hidden entries, and
 * the litter of file managers, are left out.
 */
int sysfs_list(const struct sysfs_dir *dir,
	       int (*visit)(void *arg, const char *name, uint64_t inode), void *arg);

/* False for a saved tree. */
bool sysfs_is_mounted_at(const char *root);

enum sysfs_need {
	SYSFS_NEEDS_ENTRY,
	SYSFS_NEEDS_CONTENT,
	SYSFS_NEEDS_LIST,
};

/*
 * For the program that saves a tree: from now on, each of the functions above first calls @supply,
 * in its own thread, with the path that it is about to use. A path that starts from an anchor is
 * given relative to the root. This holds for the whole process, so the plugin never sets it.
 */
void sysfs_set_supplier(void (*supply)(const char *path, enum sysfs_need need));

/* "17", "0x1f" or "4: ACTIVE". -ENODATA for anything else, such as "N/A (no PMA)". */
int sysfs_parse_number(const char *text, uint64_t *value);
/* "2.5 Gb/sec (1X SDR)". @lanes is 0 if the text does not say. */
int sysfs_parse_rate(const char *text, uint64_t *bits_per_second, uint64_t *lanes);
