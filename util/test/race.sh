#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Tests the application race: its program, its scoring, and scripts/compare driving it.
# Run it from the build folder. Nothing here depends on how fast anything is.
set -uo pipefail

# shellcheck source=util/test/expect.sh
source "$(dirname "$0")/expect.sh"
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo \
	OMPI_MCA_mpi_yield_when_idle=1
program=util/mpi_app_bench
briefly=(--batches 1 --batch-ms 1)
compare=("${no_leak_check[@]}" "$source_root/scripts/compare" -b . -o "$scratch" -r 1 --batch-ms 1
	--near-below inf)

test_command_lines() {
	local bad

	expect "the program lists its cells" 0 36 '^[a-z_]+ [1-9][0-9]*$' "$program" --list
	expect "it stretches the sizes of the patterns picked" 0 3 '^(halo (8|4496)|solver_step 1200)$' \
		"$program" --list --patterns halo,solver_step --stretch 1.5
	expect "it runs sizes that have met only once" 0 1 . \
		"$program" --list --patterns halo --stretch 0.001
	for bad in --patterns=allreduce '--patterns=halo,' --stretch=0 --stretch=nan --stretch=2x \
		--active=0 --sizes=8; do
		expect "it refuses $bad" 2 + '^mpi_app_bench: ' "$program" "$bad"
	done
	expect "it refuses more active ranks than there are" 1 + 'asks for 3 ranks' \
		"${mpirun[@]}" -n 2 "$program" --active 3
}

test_results() {
	local ranks

	for ranks in 1 3; do
		expect "every pattern is right on $ranks ranks" 0 37 '^[a-z_]+ +[0-9]+ |was right' \
			"${mpirun[@]}" -n "$ranks" "$program" "${briefly[@]}" --stretch 0.05
	done
	expect "two ranks work beside idle ones" 0 4 '^2 of 4 ranks active|^neighbours|was right' \
		"${mpirun[@]}" -n 4 "$program" "${briefly[@]}" --active 2 --patterns neighbours
}

test_wrong_results() {
	local pattern

	expect "it builds with a faulty MPI" 0 0 'warning:.*\[-W' make -s app-bench \
		"APP_BENCH=$scratch/spoiled" "LIBS=$source_root/util/test/spoil_mpi.c" APP_BENCH_CFLAGS=
	# Without this, mpirun waits a second for each signal that ends a failed job.
	local -x OMPI_MCA_odls_base_sigkill_timeout=0
	for pattern in $("$program" --list | cut -d' ' -f1 | uniq); do
		expect "$pattern notices one wrong element" 1 1 "rank 1: $pattern of .* wrong result" \
			"${mpirun[@]}" -n 2 "$scratch/spoiled" "${briefly[@]}" --patterns "$pattern"
	done
}

test_compare() {
	expect "compare races every pattern through the component" 0 3 \
		'^- processor: .|ompi4/ours \| +(all \| 36 of 36|plain \| 29 of 29) ' \
		"${compare[@]}" -p ompi4 --stretch 0.5
	expect "it replays that race" 0 1 'ompi4/ours \| +plain \| 29 of 29 ' \
		"${compare[@]}" --replay "$scratch/apps.csv"
	expect "it races beside idle ranks" 0 2 'beside 2 idle|alone/ours \| +plain \| 3 of 3 ' \
		"${compare[@]}" idle --idle 2 -P alltoallv
	expect "it notices a component that is not in use" 1 1 'other1 is not in use' \
		"${compare[@]}" -P halo --against OMPI_MCA_coll_ofi_enable=0
	expect "it lists the patterns for an unknown one" 1 1 "'guess' is not one of .*alltoallv" \
		"${compare[@]}" -p ompi4 -P guess
	expect "it needs a rival" 1 1 'nobody to race' "${compare[@]}" -p none
	expect "it refuses a sweep's option" 2 1 'sizes does not apply' "${compare[@]}" apps -s 8
}

if [[ ! -x /usr/bin/python3 ]]; then
	echo "skipped: scripts/compare needs Python"
	exit 77
fi
expect "the scoring passes its unit tests" 0 1 '^OK' \
	env "PYTHONPATH=$source_root/scripts" /usr/bin/python3 "$source_root/util/test/test_race.py"
if [[ -e mpi/mca_coll_ofi.la ]]; then
	expect "the program builds" 0 0 'warning:.*\[-W' make -s app-bench
	test_command_lines
	test_results
	test_wrong_results
	test_compare
else
	echo "skipped: the application race needs the Open MPI component"
fi
((failures == 0))
