AC_PREREQ([2.69])
AC_INIT([ofi_coll], [0.1.0], [], [ofi-coll])
AC_CONFIG_SRCDIR([include/rdma/fi_ext_coll.h])
AC_CONFIG_AUX_DIR([config])
AC_CONFIG_MACRO_DIR([config])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

AC_ARG_WITH([libfabric],
	[AS_HELP_STRING([--with-libfabric=DIR],
		[an installed prefix of libfabric, or a built source tree])])
AS_CASE([$with_libfabric], [""|yes], [],
	[no], [AC_MSG_ERROR([ofi_coll cannot be built without libfabric])],
	[fabric_libdir=
	 for dir in lib lib64 "lib/$($CC -print-multiarch 2>/dev/null)" src/.libs; do
		AS_IF([test -z "$fabric_libdir" && test -e "$with_libfabric/$dir/libfabric.so"],
		      [fabric_libdir=$(cd "$with_libfabric/$dir" && pwd)])
	 done
	 AS_IF([test -z "$fabric_libdir" || test ! -e "$with_libfabric/include/rdma/fabric.h"],
	       [AC_MSG_ERROR([$with_libfabric has no libfabric.so or no include/rdma/fabric.h])])
	 dnl Only rdma/ is taken, since a source tree has private headers beside it, uthash.h among them.
	 rm -rf libfabric-include
	 mkdir libfabric-include
	 ln -s "$(cd "$with_libfabric/include/rdma" && pwd)" libfabric-include/rdma
	 CPPFLAGS="-I$(pwd)/libfabric-include $CPPFLAGS"
	 dnl A run path, not an rpath, so that LD_LIBRARY_PATH can still pick another version.
	 LDFLAGS="-L$fabric_libdir -Wl,--enable-new-dtags -Wl,-rpath,$fabric_libdir $LDFLAGS"])
AC_CHECK_HEADER([rdma/providers/fi_prov.h], [],
	[AC_MSG_ERROR([the headers of libfabric 1.17 or later are needed (libfabric-dev)])])
AC_CHECK_LIB([fabric], [fi_getinfo], [:], [AC_MSG_ERROR([cannot link with libfabric])])
AC_CHECK_HEADER([xxhash.h], [], [AC_MSG_ERROR([xxhash.h is needed (libxxhash-dev)])])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash.h is needed (uthash-dev)])])
AC_CHECK_DECL([HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING], [],
	[AC_MSG_ERROR([hwloc 2.5 or later is needed (libhwloc-dev)])], [#include <hwloc.h>])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dlsym], [dl])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
WARN_CFLAGS="-Wall -Wextra -Wno-unused-parameter -Wshadow -Wmissing-prototypes -Wvla"
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_CHECK_HEADER([criterion/criterion.h], [have_criterion=yes], [have_criterion=no])
AM_CONDITIONAL([HAVE_CRITERION], [test "$have_criterion" = yes])

AC_ARG_ENABLE([short-check], [AS_HELP_STRING([--enable-short-check],
	[let make check run only one short job and the checks of the manual, as packaging does])])
AM_CONDITIONAL([SHORT_CHECK], [test "$enable_short_check" = yes])

m4_include([util/configure.m4])
m4_include([mpi/configure.m4])

AC_CONFIG_FILES([Makefile ofi_coll.pc libofi_coll.pc])
AC_OUTPUT

cat <<SUMMARY

$PACKAGE_STRING
  prefix                  $prefix
  libfabric               ${fabric_libdir:-the system one}
  unit tests (Criterion)  $have_criterion
  PMIx launch             $have_pmix
  MPI preload library     $have_mpi
  Open MPI component      $have_ompi_component
SUMMARY
