/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory registration. */
#ifndef COLL_PROVIDER_MR_H
#define COLL_PROVIDER_MR_H

#include "provider/objects/state.h"

extern struct fi_ops_mr coll_mr_ops;

#endif
