/* SPDX-License-Identifier: MIT */
/* Signals, waiting, and ending even when a thread cannot. */
#pragma once

#include "base.h"

/*
 * Returns in a child process, for which the parent waits and to which it passes signals on. A
 * process cannot end while one of its threads is stuck in a driver; this way the shell or health
 * check that started us still gets its answer.
 */
int process_start(void);
/* Before that: the parent calls @tidy if the child is ended by a signal that it could not heed. */
void process_after_crash(void (*tidy)(void));
/* Ends with @status, or by the signal that asked for the end. */
_Noreturn void process_end(int status, bool may_be_stuck);

/* Whether a signal has come, or the reader of standard output has gone. */
bool process_is_ending(void);
void process_note_closed_pipe(void);
/* From now on, process_sleep_until() returns false once the writer of standard input has gone. */
void process_watch_stdin(void);

/* Both return false if the process is ending; the second also at the end of the input. */
bool process_sleep_until(uint64_t monotonic_ns, bool watch_stdout);
bool process_await_line(bool watch_stdout);
/* Returns at that time, or earlier for any input or signal. */
void process_await_input(uint64_t monotonic_ns);
