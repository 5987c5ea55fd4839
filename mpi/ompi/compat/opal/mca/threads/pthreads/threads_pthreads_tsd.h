/* SPDX-License-Identifier: BSD-2-Clause */
/* Stands in for a header of Open MPI 5's that Debian does not install. */
#include <pthread.h>

#define opal_tsd_key_t pthread_key_t
#define opal_tsd_set pthread_setspecific
#define opal_tsd_get(key, value) (*(value) = pthread_getspecific(key), OPAL_SUCCESS)
