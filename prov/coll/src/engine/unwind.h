/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes a broken group's buffers back, tells its members, and fails its requests. */
#ifndef COLL_UNWIND_H
#define COLL_UNWIND_H

#include "engine/request.h"

void coll_group_unwind(struct coll_group *group);

#endif
