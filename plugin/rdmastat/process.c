/* SPDX-License-Identifier: MIT */
#include "process.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* From the child, with the wait status that it would end with if it could. */
#define SIGNAL_DONE SIGRTMIN

static const int ending_signals[] = { SIGHUP, SIGINT, SIGTERM };
static volatile sig_atomic_t ending_signal;
static pid_t parent;
static bool watch_stdin;
static void (*tidy_after_crash)(void);

static void note_signal(int number)
{
	ending_signal = number;
}

/* Without those that we were told to ignore, as by nohup. */
static void fill_ending_signals(sigset_t *set)
{
	sigemptyset(set);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++) {
		struct sigaction action;

		if (sigaction(ending_signals[i], NULL, &action) == 0 &&
		    action.sa_handler != SIG_IGN)
			sigaddset(set, ending_signals[i]);
	}
}

static _Noreturn void end_as(int wait_status)
{
	sigset_t none;

	if (WIFEXITED(wait_status))
		exit(WEXITSTATUS(wait_status));
	signal(WTERMSIG(wait_status), SIG_DFL);
	raise(WTERMSIG(wait_status));
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	/* The first process of a container is immune to its own signals. */
	_exit(128 + WTERMSIG(wait_status));
}

void process_after_crash(void (*tidy)(void))
{
	tidy_after_crash = tidy;
}

static _Noreturn void wait_for(pid_t child, const sigset_t *signals)
{
	for (;;) {
		siginfo_t info;
		int status, number = sigwaitinfo(signals, &info);

		if (number == SIGCHLD && waitpid(child, &status, WNOHANG) == child) {
			if (tidy_after_crash && WIFSIGNALED(status) &&
			    !sigismember(signals, WTERMSIG(status)))
				tidy_after_crash();
			end_as(status);
		}
		if (number == SIGNAL_DONE && info.si_pid == child)
			end_as(info.si_value.sival_int);
		if (number > 0 && number != SIGCHLD && number != SIGNAL_DONE)
			kill(child, number);
	}
}

int process_start(void)
{
	/* No SA_RESTART: a write to a full pipe has to give way. */
	const struct sigaction action = { .sa_handler = note_signal };
	sigset_t ending, awaited;
	pid_t child;

	fill_ending_signals(&ending);
	awaited = ending;
	sigaddset(&awaited, SIGCHLD);
	sigaddset(&awaited, SIGNAL_DONE);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &awaited, NULL);
	parent = getpid();
	/* Else the parent would keep its own copy of what parsing the catalog has freed. */
	malloc_trim(0);
	child = fork();
	if (child < 0)
		return -errno;
	if (child)
		wait_for(child, &awaited);

	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		if (sigismember(&ending, ending_signals[i]))
			sigaction(ending_signals[i], &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* So even SIGKILL to the parent leaves the host as it was found. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		ending_signal = SIGTERM;
	sigprocmask(SIG_UNBLOCK, &awaited, NULL);
	return 0;
}

void process_end(int status, bool may_be_stuck)
{
	int wait_status = ending_signal ? W_EXITCODE(0, ending_signal) : W_EXITCODE(status, 0);

	if (may_be_stuck && getppid() == parent) {
		/* A stuck thread would keep them open, and their readers waiting. */
		for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
			close(descriptor);
		sigqueue(parent, SIGNAL_DONE, (union sigval){ .sival_int = wait_status });
		_exit(status);
	}
	end_as(wait_status);
}

bool process_is_ending(void)
{
	return ending_signal;
}

void process_note_closed_pipe(void)
{
	if (!ending_signal)
		ending_signal = SIGPIPE;
}

/* Returns whether standard input has one of @input_events or has hung up. 0 leaves it alone. */
static bool wait_once(short input_events, const struct timespec *timeout, bool watch_stdout)
{
	struct pollfd watched[] = { { input_events ? STDIN_FILENO : -1, input_events, 0 },
				    { watch_stdout ? STDOUT_FILENO : -1, 0, 0 } };
	sigset_t ending, usual;

	fill_ending_signals(&ending);
	pthread_sigmask(SIG_BLOCK, &ending, &usual);
	if (!ending_signal)
		ppoll(watched, ARRAY_SIZE(watched), timeout, &usual);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	if (watched[1].revents)
		process_note_closed_pipe();
	return watched[0].revents;
}

void process_watch_stdin(void)
{
	watch_stdin = true;
}

static struct timespec time_left(uint64_t monotonic_ns)
{
	uint64_t now_ns = clock_monotonic_ns();
	uint64_t left_ns = monotonic_ns - MIN_OF(now_ns, monotonic_ns);

	return (struct timespec){ (time_t)(left_ns / NS_PER_SECOND),
				  (long)(left_ns % NS_PER_SECOND) };
}

void process_await_input(uint64_t monotonic_ns)
{
	struct timespec left = time_left(monotonic_ns);

	wait_once(POLLIN, &left, true);
}

bool process_sleep_until(uint64_t monotonic_ns, bool watch_stdout)
{
	/* Even when there is no time left, so that a run that is always late still ends. */
	do {
		struct timespec left = time_left(monotonic_ns);

		/* Not POLLIN: an input that never runs dry would keep us busy. */
		if (wait_once(watch_stdin ? POLLRDHUP : 0, &left, watch_stdout))
			return false;
	} while (!ending_signal && clock_monotonic_ns() < monotonic_ns);
	return !ending_signal;
}

bool process_await_line(bool watch_stdout)
{
	char byte = 0;

	while (!ending_signal && byte != '\n')
		if (wait_once(POLLIN, NULL, watch_stdout) && read(STDIN_FILENO, &byte, 1) != 1)
			return false;
	return !ending_signal;
}
