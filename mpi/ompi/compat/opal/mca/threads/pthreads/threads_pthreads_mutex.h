/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands in for a header of Open MPI 5's that Debian does not install: its locks are POSIX's. */
#ifndef COLL_OFI_COMPAT_MUTEX_H
#define COLL_OFI_COMPAT_MUTEX_H

#include <pthread.h>

#include "opal/class/opal_object.h"
#include "opal/constants.h"

typedef pthread_mutex_t opal_thread_internal_mutex_t;
typedef pthread_cond_t opal_thread_internal_cond_t;

#define opal_thread_internal_mutex_lock pthread_mutex_lock
#define opal_thread_internal_mutex_trylock(mutex) (pthread_mutex_trylock(mutex) != 0)
#define opal_thread_internal_mutex_unlock pthread_mutex_unlock
#define opal_thread_internal_mutex_destroy pthread_mutex_destroy
#define opal_thread_internal_cond_signal pthread_cond_signal
#define opal_thread_internal_cond_destroy pthread_cond_destroy
/* Only a wait makes these, and it asks for no recursive lock. */
#define opal_thread_internal_mutex_init(mutex, recursive) pthread_mutex_init(mutex, NULL)
#define opal_thread_internal_cond_init(condition) pthread_cond_init(condition, NULL)

#endif
