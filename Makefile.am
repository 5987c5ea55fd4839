ACLOCAL_AMFLAGS = -I config

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/prov/coll/src
# Contraction would let a kernel's vector body and its tail round differently.
AM_CFLAGS = -std=gnu11 -fvisibility=hidden -ffp-contract=off $(WARN_CFLAGS)

rdmaincludedir = $(includedir)/rdma
rdmainclude_HEADERS = include/rdma/fi_ext_coll.h
include_HEADERS = include/ofi_coll.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = ofi_coll.pc libofi_coll.pc

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LTLIBRARIES =
check_PROGRAMS =
check_LTLIBRARIES =
dist_man_MANS = man/fi_coll.7 man/fi_ext_coll.3 man/ofi_coll.3 man/ofi_coll_init.3
TESTS =
CLEANFILES =
EXTRA_DIST = autogen.sh .ci .clang-format .clang-tidy docs scripts $(srcdir)/*.md \
	debian/changelog debian/control debian/copyright debian/rules debian/source/format \
	debian/ofi-coll.docs debian/ofi-coll.install debian/ofi-coll-mpi.install

include prov/coll/src/reduce/Makefile.include
include prov/coll/src/algo/Makefile.include
include prov/coll/src/Makefile.include
include prov/coll/test/reduce/Makefile.include
include prov/coll/test/plan/Makefile.include
include prov/coll/test/engine/Makefile.include
include prov/coll/test/host/Makefile.include
include prov/coll/test/shm/Makefile.include
include fabtests/Makefile.include
include fabtests/strict/Makefile.include
include util/Makefile.include
include util/plan/Makefile.include
include util/run/Makefile.include
include examples/Makefile.include
include mpi/Makefile.include
include pytorch/Makefile.include
include test/Makefile.include

AM_DISTCHECK_CONFIGURE_FLAGS = --enable-short-check
if SHORT_CHECK
AM_MAKEFLAGS = TESTS='fabtests/run test/manual.sh' FABTESTS_ROWS=mover-copy
endif

installcheck-local:
	env -u FI_PROVIDER_PATH FI_TCP_IFACE=lo "$(bindir)/fi_coll_bench" \
		--collective all --sizes 1K --batches 1 --timeout 60

# Libtool's archives would only be clutter. But libtool needs an archive to uninstall its library.
installed_modules = $(providerdir)/libcoll-fi $(libdir)/libcoll-pmpi $(libdir)/openmpi/mca_coll_ofi \
	$(libdir)/libofi_coll

install-data-hook:
	for module in $(installed_modules); do rm -f "$(DESTDIR)$$module.la"; done

uninstall-hook:
	for module in $(installed_modules); do rm -f "$(DESTDIR)$$module".so*; done

distclean-local:
	rm -rf libfabric-include

dist-hook:
	find "$(distdir)" -name __pycache__ -prune -exec rm -rf {} +

# For the scripts.
.PHONY: check-programs print-TESTS print-abs_srcdir print-lint-flags
check-programs: $(check_PROGRAMS) $(check_LTLIBRARIES)
print-TESTS:
	@echo $(TESTS)
print-abs_srcdir:
	@echo $(abs_srcdir)
# Every area's flags at once, so that files which make does not compile are checked too.
print-lint-flags:
	@echo -std=gnu11 -D_GNU_SOURCE -DHAVE_CONFIG_H -I$(abs_builddir) $(CPPFLAGS) $(WARN_CFLAGS) \
		-Iinclude -Iprov/coll/src -Iutil -Ifabtests -Impi -idirafter mpi/ompi/compat \
		$(MPI_CPPFLAGS) $(PMIX_CFLAGS) -Wno-psabi \
		'-DSTRICT_PROVIDER_DIR="."'
