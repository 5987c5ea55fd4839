/* SPDX-License-Identifier: BSD-2-Clause */
/* What a test can see of the lower provider's traffic. */
#ifndef FIXTURE_LOWER_H
#define FIXTURE_LOWER_H

#include "fixture_call.h"

/* Whether every pair of ranks uses the lower provider; and whether that then runs on TCP. */
bool lower_carries_all(void);
bool tcp_carries_all(void);
/* This process's sends so far: those that the strict provider took, or else TCP's segments. */
long lower_sends(void);
/* Joins, and connects the ranks. No rank has then read anything of the next collective. */
void group_join_connected(struct world *world, struct group *group);
/* The strict provider's, or "". */
const char *lower_profile(void);
unsigned int lower_tag_bits(void);

#endif
