/* SPDX-License-Identifier: BSD-2-Clause */
/* The calls of fi_msg(3). */
#ifndef COLL_PROVIDER_MSG_H
#define COLL_PROVIDER_MSG_H

#include "provider/objects/state.h"

extern struct fi_ops_msg coll_msg_ops;

#endif
