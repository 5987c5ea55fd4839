/* SPDX-License-Identifier: BSD-2-Clause */
/* Notices that the program's MPI is not the one that this library was built for. */
#ifndef COLL_PMPI_MISMATCH_H
#define COLL_PMPI_MISMATCH_H

/* For an MPI that was loaded late, as Python's is, when the program cannot be started again. */
void coll_pmpi_exit_if_mismatched(void);

#endif
