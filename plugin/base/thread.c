/* SPDX-License-Identifier: MIT */
#include "base.h"

#include <signal.h>

#define STACK_SIZE ((size_t)1024 * 1024)

int thread_start(void *(*run)(void *arg), void *arg)
{
	pthread_attr_t attributes;
	sigset_t all, previous;
	pthread_t thread;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	/* The host's signals must reach a thread that can act on them. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	error = pthread_create(&thread, &attributes, run, arg);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	pthread_attr_destroy(&attributes);
	return -error;
}
