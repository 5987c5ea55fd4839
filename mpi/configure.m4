dnl Finds the MPI that MPICC names. Its flags are used with CC, so one compiler builds everything.
AC_ARG_VAR([MPICC], [the compiler wrapper of the MPI to build for])
AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi],
	[build neither the MPI preload library nor the Open MPI component])])
AC_ARG_ENABLE([ompi-component], [AS_HELP_STRING([--disable-ompi-component],
	[do not build the Open MPI component])])

have_mpi=no
have_ompi_component=no
AS_IF([test "$with_mpi" != no && test -n "$MPICC"], [with_mpi=yes])
AS_IF([test "$with_mpi" != no], [AC_CHECK_PROG([MPICC], [mpicc], [mpicc])])

AS_IF([test "$with_mpi" != no && test -n "$MPICC"], [
	for word in $($MPICC -show 2>&AS_MESSAGE_LOG_FD); do
		AS_CASE([$word],
			[-I/usr/include], [],
			[-I*], [MPI_CPPFLAGS="$MPI_CPPFLAGS -isystem ${word@%:@-I}"],
			[-D*], [MPI_CPPFLAGS="$MPI_CPPFLAGS $word"],
			[-L*], [MPI_LIBS="$MPI_LIBS $word -Wl,-rpath,${word@%:@-L}"],
			[-l*|-pthread], [MPI_LIBS="$MPI_LIBS $word"])
	done
	mpi_saved_CPPFLAGS=$CPPFLAGS
	mpi_saved_LIBS=$LIBS
	CPPFLAGS="$MPI_CPPFLAGS $CPPFLAGS"
	LIBS="$MPI_LIBS $LIBS"

	AC_MSG_CHECKING([whether $MPICC gives an MPI of version 3 or later])
	AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]],
			[[MPI_Request request; return PMPI_Ibarrier(MPI_COMM_WORLD, &request);]])],
		[have_mpi=yes])
	AC_MSG_RESULT([$have_mpi])

	AS_IF([test "$have_mpi" = yes && test "$enable_ompi_component" != no], [
		AC_MSG_CHECKING([for the component headers of Open MPI 4.1 or 5.0])
		CPPFLAGS="$CPPFLAGS $PMIX_CFLAGS -idirafter $srcdir/mpi/ompi/compat"
		AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include "ompi_config.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#if OMPI_MAJOR_VERSION > 5
#error its interface for components differs
#endif]],
				[[return ompi_coll_base_nbc_reserve_tags(MPI_COMM_WORLD, 1);]])],
			[have_ompi_component=yes])
		AC_MSG_RESULT([$have_ompi_component])])

	dnl Every other MPI that it works with has MPICH's binary interface.
	AC_COMPUTE_INT([ompi_major], [OMPI_MAJOR_VERSION], [[#include <mpi.h>]], [ompi_major=])
	AS_IF([test -n "$ompi_major"], [MPI_NAME=openmpi-$ompi_major], [MPI_NAME=mpich])

	CPPFLAGS=$mpi_saved_CPPFLAGS
	LIBS=$mpi_saved_LIBS])

AS_IF([test "$with_mpi" = yes && test "$have_mpi" = no],
	[AC_MSG_ERROR([cannot build with MPI: MPICC must name a wrapper that answers -show])])
AS_IF([test "$enable_ompi_component" = yes && test "$have_ompi_component" = no],
	[AC_MSG_ERROR([the component needs the developer headers of Open MPI 4.1 or 5.0])])

AC_SUBST([MPI_CPPFLAGS])
AC_SUBST([MPI_LIBS])
AC_SUBST([MPI_NAME])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])
AM_CONDITIONAL([HAVE_OMPI_COMPONENT], [test "$have_ompi_component" = yes])
