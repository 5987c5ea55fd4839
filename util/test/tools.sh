#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause
# Runs the examples, fi_coll_bench, fi_coll_tune and scripts/compare as a user would.
# Run it from the build folder. Nothing here depends on how fast anything is.
set -uo pipefail

# shellcheck source=util/test/expect.sh
source "$(dirname "$0")/expect.sh"
bench=(util/fi_coll_bench --batches 1 --batch-ms 1)
tune=(util/fi_coll_tune --batches 1 --batch-ms 1)

test_examples() {
	local stack=(env 'FI_PROVIDER=tcp;ofi_rxm;ofi_coll')

	expect "the allreduce example sums on every rank" 0 4 'the sum of 1 to 4 is 10$' \
		"${stack[@]}" examples/allreduce
	# The last step is 5, and the survivors bring 1, 2 and 4 times that.
	expect "the shrink example finishes without rank 2" 0 3 '^rank [013]: .* 3 members.* 35$' \
		examples/shrink
}

# libfabric's shm provider names its files after the process.
test_timeout() {
	local tool status ranks=() rank

	"${bench[@]}" -p 'shm;ofi_coll' --batch-ms 30000 --timeout 1 >"$scratch/late" 2>&1 &
	tool=$!
	while ((${#ranks[@]} < 2)) && [[ -e /proc/$tool ]]; do
		mapfile -t ranks < <(grep -ls "^PPid:.$tool$" /proc/[0-9]*/status | cut -d/ -f3)
	done
	wait "$tool"
	status=$?
	expect "it stops at its timeout" 0 3 'still ran after 1 s|^status 1$|^2 ranks$' \
		printf '%s\n' "$(<"$scratch/late")" "status $status" "${#ranks[@]} ranks"
	for rank in "${ranks[@]}"; do
		expect "and leaves neither a rank nor its files" 2 2 'No such file' \
			env LC_ALL=C ls -d "/proc/$rank" "/dev/shm/$rank":*
	done
}

test_bench() {
	local datatype

	expect "the bench names its kernels" 0 1 '^4 ranks on ofi_coll .network: none.*kernels: [a-z]' \
		"${bench[@]}" -n 4 -p 'shm;ofi_coll' --collective allreduce -s 64K
	expect "it has a row for each collective and size" 0 25 '^[a-z_]+,3,(0|4100|8200|16400),' \
		"${bench[@]}" -n 3 -c all -s 4100:20K --rewrite --csv
	for datatype in float double int8 int64 float16 bfloat16 e4m3; do
		expect "it checks each collective, the v-collectives too, on $datatype" 0 9 '^[a-z_]+,3,5000,' \
			"${bench[@]}" -n 3 -d "$datatype" -s 5000 --rewrite --csv \
			-c allreduce,reduce_scatter,alltoall,broadcast,allgatherv,gatherv,scatterv,alltoallv,reduce_scatterv
	done
	expect "it takes the short name of a provider" 0 1 'network: tcp' \
		env -u FI_PROVIDER_PATH FI_OFI_COLL_SHM=0 "${bench[@]}" -p tcp -s 8
	expect "it honours FI_PROVIDER" 0 1 'network: udp;ofi_rxd' \
		env FI_OFI_COLL_SHM=0 FI_PROVIDER=udp FI_UDP_IFACE=lo "${bench[@]}" -s 8
	expect "it forces an algorithm" 0 0 'does not apply' "${bench[@]}" -n 3 -s 1K -a ring
	expect "it lists the algorithms for an unknown one" 1 1 "no algorithm 'guess'.* ring" \
		"${bench[@]}" -a guess
	expect "it explains an unknown provider" 1 + "offers no none" \
		env FI_OFI_COLL_SHM=0 "${bench[@]}" -p 'none;ofi_coll'
	test_timeout
}

test_command_lines() {
	local tool bad

	for tool in util/fi_coll_bench util/fi_coll_tune; do
		expect "$tool has help" 0 1 '--sizes MIN' "$tool" --help
	done
	for tool in util/fi_coll_{bench,tune,plan,record} util/run/fi_coll_run; do
		expect "$tool has a version" 0 1 "^${tool##*/} .ofi_coll. [0-9.]+$" "$tool" --version
	done
	expect "the bench refuses half an element" 2 1 'not a multiple' util/fi_coll_bench -d double -s 12
	# The two tools have one parser.
	for bad in -n0 -n-1 -n2x -n99999 -cscan '-c,' -s6 -s0 -s1X -s8: -s64:8 \
		-s99999999999999999999G -b0 --provider= --algorithm= "--driver=$(printf %0108d 0)" \
		-dcomplex --what extra; do
		expect "the bench refuses $bad" 2 + '^fi_coll_bench: ' util/fi_coll_bench "$bad"
	done
	expect "the bench refuses a launcher that it cannot talk to" 2 1 'neither PMIx nor' \
		env PMI_RANK=0 util/fi_coll_bench
	expect "and a timeout that it could not keep" 2 1 'leave out .*--timeout' \
		env PMIX_RANK=0 util/fi_coll_bench --timeout 5
	expect "the tuner needs a file's name" 2 1 '--output' util/fi_coll_tune
}

test_tune() {
	local rules=$scratch/rules/site

	mkdir "$scratch/rules"
	expect "the tuner tries several algorithms in each cell" 0 4 '^allreduce +[0-9]+ +[2-9] ' \
		"${tune[@]}" -n 3 -c barrier,allreduce,alltoall -s 1K:8K -o "$rules"
	expect "its rules cover each collective" 0 3 '^(barrier +3 +\*|all[a-z]+ +3 +1024-)' \
		cat "$rules"
	expect "the provider accepts them" 0 1 'checked, and was right' \
		env "FI_OFI_COLL_RULES=$rules" "${bench[@]}" -n 3 -c all -s 2K
	cp "$rules" "$scratch/before"
	expect "a tuner that is cut short fails" 1 1 'still ran after' \
		"${tune[@]}" --batch-ms 30000 --timeout 1 -o "$rules"
	expect "and leaves the old rules" 0 0 . cmp "$rules" "$scratch/before"
	expect "and nothing else" 0 1 . ls -A "$scratch/rules"
	expect "it fails early if it cannot write" 1 1 'cannot write|winner' \
		"${tune[@]}" -o "$scratch/missing/site"

	ln -s "$rules" "$scratch/link"
	chmod 640 "$rules"
	expect "it writes through a link" 0 1 '^To use' "${tune[@]}" -c barrier -o "$scratch/link"
	expect "to the file, whose mode stays" 0 1 '^640$' stat -c %a "$rules"
	expect "and whose rules are new" 0 1 '^barrier +2 ' cat "$rules"
	cat "$rules" "$scratch/before" >"$scratch/both"
	expect "files can be concatenated" 0 1 'checked, and was right' \
		env "FI_OFI_COLL_RULES=$scratch/both" "${bench[@]}" -s 8
	# shellcheck disable=SC2016 # for the inner shell
	expect "it prints the rules if the file cannot hold them" 1 1 '^barrier +2 +\*' \
		bash -c 'set -o pipefail; trap "" XFSZ; (ulimit -f 0; "$@") 2>&1 | cat' - \
		env FI_OFI_COLL_SHM=0 "${tune[@]}" -c barrier -o "$rules"
}

test_tune_movers() {
	local rules=$scratch/movers obstacle

	expect "the tuner races the copy protocols at the sizes that messages have" 0 9 \
		'^mover +[0-9]+ +4 +(auto|copy|stream|cma) ' "${tune[@]}" -c mover -o "$rules"
	cp "$scratch/output" "$scratch/table"
	expect "its rules cover the sizes that had a winner, and no others" 0 0 . diff \
		<(awk '$1 == "mover" && $4 != "auto" { print $2, $4 }' "$scratch/table") \
		<(awk -F '[ -]+' '$1 == "mover" { for (n = $3; n <= $4; n *= 2) print n, $5 }' "$rules")
	echo 'mover 2 4K- cma' >>"$rules"
	expect "the provider accepts them" 0 1 'checked, and was right' \
		env "FI_OFI_COLL_RULES=$rules" "${bench[@]}" -c all -s 64K
	expect "they are among all that it tunes" 0 1 '^mover +4096 ' "${tune[@]}" -s 4K -o "$rules"
	expect "but not among named collectives" 0 0 '^mover' \
		"${tune[@]}" -c gather -s 4K -o "$rules"
	for obstacle in FI_OFI_COLL_SHM=no FI_OFI_COLL_SHM_MOVER=copy; do
		expect "it does not race them with $obstacle" 0 1 "^mover|since ${obstacle%=*} is" \
			env "$obstacle" "${tune[@]}" -p 'tcp;ofi_rxm' -c mover -o "$rules"
	done
	expect "the bench has no such collective" 2 1 'not a collective' util/fi_coll_bench -c mover
}

test_report() {
	local report=$scratch/report

	expect "a job writes a report" 0 1 'checked' env "FI_OFI_COLL_REPORT=$report" "${bench[@]}" -n 3 -s 1K
	expect "on all its ranks, with a row for each size" 0 2 'on 3 of 3 ranks|^allreduce +3 +1024 +[1-9]' \
		cat "$report"
	expect "and leaves no other file" 0 1 . find "$scratch" -name 'report*'
	expect "the provider writes one too" 0 4 'the sum' \
		env 'FI_PROVIDER=tcp;ofi_rxm;ofi_coll' "FI_OFI_COLL_REPORT=$report" examples/allreduce
	expect "which replaces the last" 0 1 'on 4 of 4 ranks' cat "$report"
	expect "a job in which a rank dies writes one" 0 3 finished \
		env "FI_OFI_COLL_REPORT=$report" examples/shrink
	expect "on the survivors" 0 1 'on 3 of 4 ranks' cat "$report"
	expect "a report that cannot be written harms no job" 0 3 'cannot write .*missing|was right' \
		env "FI_OFI_COLL_REPORT=$scratch/missing/report" "${bench[@]}" -s 8
}

test_pmix() {
	expect "the bench runs under mpirun" 0 9 '^[a-z_]+,3,(0|1024),' \
		"${mpirun[@]}" -n 3 "${bench[@]}" -c all -s 1K --csv
	expect "the tuner runs under mpirun" 0 1 '^To use the rules' \
		"${mpirun[@]}" -n 2 "${tune[@]}" -c broadcast -s 64 -o "$scratch/pmix"
	expect "and writes its rule" 0 1 '^broadcast +2 +64-127 ' cat "$scratch/pmix"
}

# A peer at half our speed, whose batches mostly ran on near cores while ours ran on far ones.
write_uneven_race() {
	local i

	echo runner,collective,size,calls,microseconds,flag_before,flag_after
	for i in 1 2 3 4 5 6 7 8 9; do
		if ((i <= 3)); then
			printf '%s\n' ours,reduce,8,2,1,0.07,0.07 peer,reduce,8,2,8,0.28,0.28
		else
			printf '%s\n' ours,reduce,8,2,4,0.28,0.28 peer,reduce,8,2,2,0.07,0.07
		fi
		printf '%s\n' ours,reduce,8,2,99,0.07,0.28 peer,reduce,8,2,0.1,0.28,0.07
	done
}

test_compare() {
	local compare=("${no_leak_check[@]}" "$source_root/scripts/compare")

	write_uneven_race >"$scratch/race.csv"
	expect "compare matches near with near and far with far" 0 3 '1 of 1 \| +2\.00 \| +2\.00 ' \
		"${compare[@]}" --replay "$scratch/race.csv"
	expect "it drives live runners" 0 1 '^\| +all \| 2 of 2 ' \
		"${compare[@]}" --no-make -b . -o "$scratch" -c barrier,gather -s 64 -r 1 \
		--near-below inf --against FI_OFI_COLL_SHM=0
	expect "it says why a runner failed" 1 + 'FI_OFI_COLL_SHM_MOVER' \
		"${compare[@]}" --no-make -b . -o "$scratch" -c barrier \
		--against FI_OFI_COLL_SHM_MOVER=wrong
}

test_examples
test_bench
test_command_lines
test_tune
test_tune_movers
test_report
if grep -q 'define HAVE_PMIX' config.h && mpirun --version 2>&1 | grep -Eq 'Open ?(MPI|RTE)'; then
	test_pmix
else
	echo "skipped: starting under mpirun needs PMIx and Open MPI"
fi
if [[ -x /usr/bin/python3 ]]; then
	test_compare
else
	echo "skipped: scripts/compare needs Python"
fi
((failures == 0))
