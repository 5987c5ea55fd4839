#!/bin/bash
# Checks `make install`, the tarball and the Debian packages. It installs nothing on the system.
# Run it from a build folder of a clone, after make. It needs `scripts/deps for package`.
#   test/package.sh [install] [tarball] [debian]   default: all three
# shellcheck disable=SC2317 source=test/check.sh
. "$(dirname "$0")/check.sh"

unset FI_PROVIDER FI_PROVIDER_PATH MAKEFLAGS
export FI_TCP_IFACE=lo
stage=$scratch/stage
version=$(sed -n 's/^#define PACKAGE_VERSION "\(.*\)"/\1/p' config.h)
tarball=$PWD/ofi-coll-$version.tar.gz

installed() {
	find "$stage" -name "$1" | grep .
}

bench_runs() {
	timeout 60 "$1" -n 3 -c all -s 1K --batches 1 --batch-ms 1 | grep 'checked, and was right'
}

install_honours_DESTDIR_and_leaves_no_libtool_archives() {
	make install "DESTDIR=$stage"
	[[ $(installed libcoll-fi.so) == */libfabric/libcoll-fi.so ]]
	installed fi_ext_coll.h
	[[ -z $(find "$stage" -name '*.la' -o -name '*.a') ]]
}

every_installed_tool_has_its_page() {
	local tool

	for tool in "$(dirname "$(installed fi_coll_bench)")"/*; do
		installed "$(basename "$tool").1"
	done
	installed fi_coll.7
	installed fi_ext_coll.3
}

the_provider_exports_its_entry_point_alone() {
	[[ $(nm -D --defined-only --format=just-symbols "$(installed libcoll-fi.so)") == fi_prov_ini ]]
}

the_provider_needs_only_libfabric_hwloc_and_libc() {
	# The loader is part of libc.
	objdump -p "$(installed libcoll-fi.so)" | awk '$1 == "NEEDED" && $2 !~ /^ld/ { print $2 }' |
		sort | diff - <(printf '%s\n' libc.so.6 libfabric.so.1 libhwloc.so.15)
}

pkg_config_gives_the_flags_to_use_the_extensions() {
	local file flags

	file=$(installed ofi_coll.pc)
	read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$stage pkg-config --cflags --libs "$file")
	printf '%s\n' '#include <rdma/fi_ext_coll.h>' \
		'int main(void) { return !fi_version() || FI_COLL_OPS_VERSION < 1; }' |
		cc -x c - "${flags[@]}" -o "$scratch/user"
	"$scratch/user"
}

the_library_exports_only_its_header_and_needs_only_hwloc_and_libc() {
	nm -D --defined-only --format=just-symbols "$(installed libofi_coll.so)" >"$scratch/exported"
	sed '/^ofi_coll_/d' "$scratch/exported" | diff /dev/null -
	objdump -p "$(installed libofi_coll.so)" | awk '$1 == "NEEDED" && $2 !~ /^ld/ { print $2 }' |
		sort | diff - <(printf '%s\n' libc.so.6 libhwloc.so.15)
}

the_librarys_example_builds_from_the_installed_files_and_runs_on_one_node() {
	local flags

	read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$stage pkg-config --cflags --libs \
		"$(installed libofi_coll.pc)")
	cc "$source_dir/examples/communicator.c" "${flags[@]}" -o "$scratch/communicator" \
		"-Wl,-rpath,$(dirname "$(installed libofi_coll.so)")"
	timeout 60 mpirun --allow-run-as-root --oversubscribe -np 3 "$scratch/communicator" |
		grep -c '0 sums are wrong (network: none)' | grep -x 3
}

it_runs_across_network_namespaces() {
	timeout 60 "$source_dir/test/two-nodes" 3 "$scratch/communicator" >"$scratch/output" ||
		{ (($? == 77)) && return; }
	grep -c '0 sums are wrong (network: \(net\|tcp\)' "$scratch/output" | grep -x 3
}

the_other_examples_build_from_the_installed_files_and_run() {
	local flags

	cp "$source_dir"/examples/{allreduce,shrink}.c "$scratch"
	read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$stage pkg-config --cflags --libs \
		"$(installed libofi_coll.pc)")
	cc "$scratch/shrink.c" "${flags[@]}" -o "$scratch/shrink" \
		"-Wl,-rpath,$(dirname "$(installed libofi_coll.so)")"
	timeout 60 "$scratch/shrink"
	cc "$scratch/allreduce.c" -lfabric -o "$scratch/allreduce"
	FI_PROVIDER_PATH=$(dirname "$(installed libcoll-fi.so)") FI_PROVIDER='tcp;ofi_rxm;ofi_coll' \
		timeout 60 "$scratch/allreduce"
}

uninstall_removes_every_file() {
	make uninstall "DESTDIR=$stage"
	find "$stage" ! -type d | diff /dev/null -
}

the_tarball_holds_every_tracked_file() {
	make dist
	tar -tf "$tarball" | cut -d/ -f2- | sort >"$scratch/shipped"
	git -C "$source_dir" ls-files ':!.gitignore' | sort | comm -23 - "$scratch/shipped" |
		diff /dev/null -
}

# No optional part is configured, and a tool that a release must not need would fail.
distcheck_passes_with_only_a_compiler_and_the_headers() {
	local tool

	mkdir "$scratch/absent"
	for tool in pkg-config mpicc autoconf autoheader automake{,-1.16} aclocal{,-1.16} libtoolize; do
		ln -s /bin/false "$scratch/absent/$tool"
	done
	PATH=$scratch/absent:$PATH make -j"$(nproc)" distcheck \
		'DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0 ac_cv_header_criterion_criterion_h=no'
}

the_debian_packages_build_from_the_tarball() {
	[[ -e $tarball ]] || make dist
	tar -xf "$tarball" -C "$scratch"
	DEB_BUILD_OPTIONS=${DEB_BUILD_OPTIONS-noopt nocheck} \
		env -C "$scratch/ofi-coll-$version" dpkg-buildpackage --build=binary --no-sign
	rm -r "${scratch:?}/ofi-coll-$version"
	dpkg-deb -x "$scratch/ofi-coll_${version}_"*.deb "$scratch/root"
	dpkg-deb -x "$scratch/ofi-coll-mpi_${version}_"*.deb "$scratch/root"
}

the_package_puts_the_provider_where_libfabric_looks() {
	local default

	default=$(fi_info -e | grep -a -A1 '^# FI_PROVIDER_PATH' | sed -n 's/.*(default: \(.*\))$/\1/p')
	[[ $default && -e $scratch/root$default/libcoll-fi.so ]]
}

the_packaged_bench_runs_with_the_source_deleted() {
	FI_PROVIDER_PATH=$(find "$scratch/root" -name libfabric) \
		bench_runs "$scratch/root/usr/bin/fi_coll_bench"
}

the_package_puts_the_component_where_open_mpi_looks() {
	[[ -e $scratch/root$(ompi_info --parsable --path pkglibdir | cut -d: -f3)/mca_coll_ofi.so ]]
}

the_packaged_launcher_carries_a_job() {
	mpicc "$source_dir/mpi/test/slow_rank.c" -o "$scratch/job"
	timeout 60 "$scratch/root/usr/bin/fi_coll_run" mpirun --allow-run-as-root --oversubscribe -np 2 \
		"$scratch/job" 2>&1 | grep ': [1-9][0-9] calls carried'
}

(($#)) || set -- install tarball debian
for part; do
	case $part in
	install)
		check install_honours_DESTDIR_and_leaves_no_libtool_archives
		check every_installed_tool_has_its_page
		check the_provider_exports_its_entry_point_alone
		check the_provider_needs_only_libfabric_hwloc_and_libc
		check pkg_config_gives_the_flags_to_use_the_extensions
		check the_library_exports_only_its_header_and_needs_only_hwloc_and_libc
		check the_librarys_example_builds_from_the_installed_files_and_runs_on_one_node
		check it_runs_across_network_namespaces
		check the_other_examples_build_from_the_installed_files_and_run
		check uninstall_removes_every_file
		;;
	tarball)
		check the_tarball_holds_every_tracked_file
		check distcheck_passes_with_only_a_compiler_and_the_headers
		;;
	debian)
		check the_debian_packages_build_from_the_tarball
		check the_package_puts_the_provider_where_libfabric_looks
		check the_package_puts_the_component_where_open_mpi_looks
		check the_packaged_launcher_carries_a_job
		check the_packaged_bench_runs_with_the_source_deleted
		;;
	*) echo "usage: $0 [install] [tarball] [debian]" >&2 && exit 2 ;;
	esac
done
((failures == 0))
