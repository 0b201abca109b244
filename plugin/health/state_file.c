/* SPDX-License-Identifier: MIT */
/* The file of --state: locked, read, and replaced in one step. */
#include "history.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MAX_STATE_BYTES (64 << 20)
#define LOCK_PAUSE_NS (2 * NS_PER_MS)
#define LONGEST_ENDING ".damaged"

struct sibling {
	char path[PATH_MAX];
};

static struct sibling sibling_of(const struct state_file *file, const char *ending)
{
	struct sibling sibling;

	text_format(sibling.path, sizeof(sibling.path), "%s%s", file->path, ending);
	return sibling;
}

static int fail(struct state_file *file, const char *what, int error)
{
	return error_set(&file->failure, "cannot %s %.600s: %s", what, file->path,
			 errno_text(error));
}

/* Root would replace /dev/null, or a link with a file. */
static int check_path(struct state_file *file)
{
	struct sibling copy = sibling_of(file, "");
	struct stat existing;

	if (strlen(file->path) + sizeof(LONGEST_ENDING) > PATH_MAX)
		return fail(file, "use", -ENAMETOOLONG);
	if (lstat(file->path, &existing) == 0)
		return S_ISREG(existing.st_mode)
			       ? 0
			       : error_set(&file->failure, "%.600s is not a regular file",
					   file->path);
	if (mkdir(dirname(copy.path), 0755) && errno != EEXIST)
		return fail(file, "make the directory of", -errno);
	return 0;
}

/*
 * On a file of its own, since the state's is replaced. No other user can open it, and so hold it.
 * -EWOULDBLOCK if other runs have held it for all the time that there is.
 */
static int take_lock(struct state_file *file)
{
	uint64_t until_ns = clock_monotonic_ns() + file->lock_timeout_ns;
	int fd = open(sibling_of(file, ".lock").path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
		      0600);

	if (fd < 0)
		return error_set(&file->failure, "cannot open %.600s.lock: %s", file->path,
				 errno_text(-errno));
	while (flock(fd, LOCK_EX | LOCK_NB)) {
		int error = -errno;

		if (error == -EWOULDBLOCK && clock_monotonic_ns() < until_ns) {
			nanosleep(&(struct timespec){ .tv_nsec = LOCK_PAUSE_NS }, NULL);
			continue;
		}
		close(fd);
		return error == -EWOULDBLOCK ? error : fail(file, "lock", error);
	}
	return fd;
}

/* The start of a file that is too large is enough to tell that it is no state of ours. */
static int read_text(FILE *stream, char **text)
{
	struct stat status;
	size_t size;

	if (fstat(fileno(stream), &status))
		return -errno;
	size = (size_t)MIN_OF(status.st_size, MAX_STATE_BYTES);
	*text = allocate(size + 1);
	if (!*text)
		return -ENOMEM;
	return fread(*text, 1, size, stream) < size && ferror(stream) ? -EIO : 0;
}

static int set_aside(struct state_file *file, const struct error *cause)
{
	struct sibling aside = sibling_of(file, LONGEST_ENDING);

	if (rename(file->path, aside.path))
		return fail(file, "set aside the damaged", -errno);
	error_set(&file->repair,
		  "the state was damaged (%.200s); it is now %.400s, and the history begins anew",
		  cause->text, aside.path);
	return 0;
}

/* Where there is nothing to load, @history stays as it is. */
static int load(struct state_file *file, struct history *history)
{
	FILE *stream = fopen(file->path, "re");
	struct history loaded;
	struct error cause;
	char *text = NULL;
	int status;

	if (!stream)
		return errno == ENOENT ? 0 : fail(file, "read", -errno);
	status = read_text(stream, &text);
	fclose(stream);
	if (status == 0)
		status = history_parse(&loaded, text, &cause);
	free(text);
	if (status == -EINVAL)
		return file->has_missed_turn ? 0 : set_aside(file, &cause);
	if (status == -ERANGE || status == -ENOMSG)
		return error_set(&file->failure, "%.500s is left untouched: %.200s", file->path,
				 cause.text);
	if (status)
		return fail(file, "read", status);
	history_release(history);
	*history = loaded;
	return 0;
}

/*
 * Under the lock one name serves for every new copy, so killed runs leave no heap of them. There is
 * no fsync: a prolog must not wait for a busy disk, and a file that a crash spoils is set aside.
 */
static int save(struct state_file *file, const struct history *history)
{
	struct sibling fresh = sibling_of(file, ".new");
	FILE *stream;
	int status;

	unlink(fresh.path);
	stream = fopen(fresh.path, "wxe");
	if (!stream)
		return fail(file, "write", -errno);
	status = history_print(history, stream);
	if (fclose(stream) && status == 0)
		status = -errno;
	if (status == 0 && rename(fresh.path, file->path))
		status = -errno;
	if (status)
		unlink(fresh.path);
	return status ? fail(file, "write", status) : 0;
}

void state_file_peek(const char *path, struct history *history)
{
	struct state_file unlocked = { path, .has_missed_turn = true };

	if (check_path(&unlocked) == 0)
		load(&unlocked, history);
}

void state_file_update(struct state_file *file, struct history *history,
		       const struct observation *observation)
{
	bool is_usable = file->path && !file->failure.text[0] && !file->has_missed_turn &&
			 check_path(file) == 0;
	int lock = is_usable ? take_lock(file) : -1;
	struct moment now;

	/* The file is whole at every moment, so it can be read without the lock. */
	file->has_missed_turn |= lock == -EWOULDBLOCK;
	is_usable = (lock >= 0 || lock == -EWOULDBLOCK) && load(file, history) == 0;
	/* Only now is it later than every time in what was loaded. */
	now = moment_now();
	history_observe(history, observation, &now);
	if (is_usable && lock >= 0 && !allocation_failures())
		save(file, history);
	if (lock >= 0)
		close(lock);
}
