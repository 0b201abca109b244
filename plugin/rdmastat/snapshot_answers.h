/* SPDX-License-Identifier: MIT */
/* What netlink and MADs have answered, as the files from which a saved tree gives the same. */
#pragma once

#include "session.h"

/* For the copier, before it copies any counter. @session has had one reading of a live host. */
void snapshot_add_answers(const struct session *session);
