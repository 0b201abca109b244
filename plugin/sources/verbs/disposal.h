/* SPDX-License-Identifier: MIT */
/*
 * Getting rid of what a user has sent. Closing a file can wait for as long as its sender likes, as
 * with a lingering socket or a file of FUSE; so can closing a connection that has one queued.
 */
#pragma once

#include <sys/types.h>

#include "base.h"

/* For one thread. What it starts may outlive it. */
struct disposal;

struct disposal *disposal_new(void);
void disposal_free(struct disposal *disposal);

/* While this is false, take no descriptor from @user: the last is still being closed. */
bool disposal_has_room(struct disposal *disposal, uid_t user);
/* Closes a descriptor that @user sent, after disposal_has_room(). */
void dispose_of_file(struct disposal *disposal, uid_t user, int file);

/* Closes a unix socket, whatever is queued on it. */
void dispose_of_socket(int socket);
