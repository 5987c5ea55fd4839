#!/bin/bash
# Runs fi_coll_plan as a user would, from the build folder. Predictions are worked out by hand.
set -uo pipefail

unset FI_OFI_COLL_RULES
rules=$(mktemp)
trap 'rm -f "$rules"' EXIT
verdict=0

# A lone message of 4000 bytes takes 1 + 10 + 4 + 1 between nodes, and 0.5 + 2 + 0.5 + 1 within
# one. Reducing it takes 2.
model=(--latency 10 --overhead 1 --gap 0 --bandwidth 1 --compute-bandwidth 2 --memory-bandwidth 1e9
	--node-latency 2 --node-overhead 0.5 --node-bandwidth 4 --bytes 4000)

# ends STATUS BEHAVIOUR TEXT ARGUMENT...: the output holds TEXT, once runs of spaces are one.
ends() {
	local output status

	output=$(timeout 60 util/fi_coll_plan "${@:4}" 2>&1 | tr -s ' \t' ' ')
	status=$?
	if [[ $status == "$1" && $output == *"$3"* ]]; then
		echo "ok: $2"
	else
		printf 'FAILED: %s\nwanted status %s and "%s" from: %s\ngot status %s and:\n%s\n' \
			"$2" "$1" "$3" "${*:4}" "$status" "$output"
		verdict=1
	fi
}

# predicts BEHAVIOUR COLLECTIVE RANKS 'ALGORITHM TIME [WINDOWS MESSAGES BYTES]' ARGUMENT...
predicts() {
	ends 0 "$1" "$4 " simulate "${model[@]}" -c "$2" -n "$3" -a "${4%% *}" "${@:5}"
}

test_explain() {
	local doubling=(explain -c allreduce -n 4 -a recursive_doubling)

	ends 0 "explain names the algorithm and the row" \
		'recursive_doubling": recursive_doubling is chosen' \
		explain --collective allreduce --ranks 2 --bytes 8
	ends 0 "or what the cost model gives" "gives flat 1.00 us: it is chosen" \
		explain -c allreduce -n 8 --latency 1 --overhead 0 --gap 0 --bytes 4
	ends 0 "it lists a rank's steps, with operands in order" \
		"Rank 3 has 4 steps, on blocks of 8 bytes, with 8 bytes of scratch:
 0 send input[0] to rank 2 (8 B)
 1 scratch0[0] = from rank 2 + input[0] (8 B); then 2, 3
 2 send scratch0[0] to rank 1 (8 B)
 3 result[0] = from rank 1 + scratch0[0] (8 B)" "${doubling[@]}" --rank 3
	ends 0 "it draws the edges" $'1 [label="1: await rank 2"];\n 1 -> 2;' \
		explain -c barrier -n 3 -a dissemination --dot
	ends 0 "it follows the root" "0 result[0] = from rank 3 (65536 B)" \
		explain -c broadcast -n 5 -a flat --root 3 --bytes 64KiB
	ends 0 "a short last block is shown as it is" "send input[2] to rank 2 (4 B)" \
		explain -c allreduce -n 3 -a split --bytes 20
	ends 0 "nodes bring in two levels" "64 on a node: two_level" \
		explain -c allreduce -n 512 --ranks-per-node 64 --gap 0.1
	ends 1 "reproducible mode rules them out" "two_level does not compute the fixed" \
		explain -c allreduce -n 24 --ranks-per-node 8 --reproducible -a two_level
	ends 0 "consecutive ranks on nodes make a ring pay" "32 on a node: ring" \
		explain -c allgather -n 128 --ranks-per-node 32 --bytes 64K
}

test_rules() {
	printf '\xef\xbb\xbf# mine\r\nALLREDUCE\t2-8 1k- Ring\r\n' >"$rules"
	ends 0 "a rule is followed" 'line 2 of the rules has "allreduce 2-8 1K- ring": ring is' \
		explain -c allreduce -n 4 --bytes 1K --rules "$rules"
	FI_OFI_COLL_RULES=$rules ends 0 "the provider's variable is too" $'\nring ' \
		simulate -c allreduce -n 4 --bytes 1K
	printf 'allreduce * * ring\nallreduce * * rnig\n' >"$rules"
	ends 1 "a bad line is named" "$rules:2: " explain -c barrier -n 4 --rules "$rules"
	ends 1 "a missing file is named" "$rules.none: " explain -c barrier -n 4 --rules "$rules.none"
}

test_verify() {
	ends 0 "verify passes every algorithm" " passed, 0 failed" verify --ranks 13
	# Even ranks in place or not; the same for odd ones; commutative or not; reproducible or not.
	ends 0 "it tries every variant" "7 ranks: 16 passed" verify -n 7 -c allreduce -a flat
	ends 0 "and a second root" "7 ranks: 2 passed" verify -n 7 -c broadcast -a flat
	ends 1 "it fails if it checked nothing" "does not apply" verify -n 2 -c barrier -a two_level
	ends 1 "it refuses too many ranks" "too many to verify" verify --ranks 1000000
}

test_predictions() {
	predicts "a message takes its latency, overheads and bytes" broadcast 2 "flat 16.000 1 1 4000"
	predicts "the gap is added" broadcast 2 "flat 16.500" --gap 0.5
	predicts "a long one first waits 1 + 10 for its receiver" broadcast 2 "flat 27.000" \
		--eager-limit 1K
	predicts "four messages queue at the sender's port" broadcast 5 "flat 28.000 1 4 16000"
	predicts "or at the receiver's" gather 5 "flat 28.000 1 1 4000"
	predicts "a barrier takes 10 rounds of 12" barrier 1000 "dissemination 120.000 1 10 0"
	predicts "doubling takes 12 rounds of 16 + 2" allreduce 4096 \
		"recursive_doubling 216.000 1 12 48000"
	predicts "a ring takes 3 steps of 13.5 and 3 of 13" allreduce 4 "ring 79.500 1 6 6000"
	predicts "shared memory has its own costs" broadcast 2 "flat 4.000" --ranks-per-node 2
	predicts "it is written once for three readers" broadcast 4 "flat 6.000" --ranks-per-node 4
	predicts "two levels take 3 + 12 + 3" barrier 4 "two_level 18.000" --ranks-per-node 2
	predicts "a node's ranks share its port: 5 + 22" allreduce 4 "recursive_doubling 27.000" \
		--ranks-per-node 2
	predicts "a lone rank only copies" allreduce 1 "flat 2.000 1 0 0"
	ends 0 "all algorithms stand side by side" $'\nflat 28.000 1 4 16000 ' \
		simulate "${model[@]}" -c broadcast -n 5 --all
	ends 0 "with those that do not apply" "two_level needs several nodes" \
		simulate -c broadcast -n 5 --all
}

# Down a chain of three, the data takes its own time on the wire and that of one more window.
test_windows() {
	local window windows bytes=$((64 << 20)) time

	read -r windows window < <(util/fi_coll_plan explain -c broadcast -n 3 -a chain --bytes 64M |
		sed -n 's/.* \([0-9]*\) windows of \([0-9]*\) bytes.*/\1 \2/p')
	time=$((bytes + window))
	predicts "windows make a pipeline" broadcast 3 \
		"chain ${time%???}.${time: -3} $windows $((bytes / window)) $bytes" \
		--bytes 64M --latency 0 --overhead 0 --eager-limit 1G
}

test_joins() {
	local join=(simulate "${model[@]}" --join)

	# Headers have 80 bytes, process info 280, a segment's record 24 and addresses 136.
	# A message holds 1968 bytes of records.
	ends 0 "two ranks swap process info and addresses" "join 24.576 2 2 576" "${join[@]}" -n 2
	ends 0 "long rounds take several messages" "join 191.968 12 22 27968" "${join[@]}" -n 64
	ends 0 "one node agrees on a segment and swaps no addresses" "join 37.136 3 3 568" \
		"${join[@]}" -n 2 --ranks-per-node 2
	ends 0 "and opens no network transport" $'its peers 0\n' "${join[@]}" -n 9 --ranks-per-node 9
}

test_refusals() {
	ends 1 "a quadratic request is refused" "too big to simulate" simulate -c alltoall -n 1M
	ends 1 "so is a long ring" "too big to simulate" simulate -c allreduce -n 100K -a ring
	ends 1 "and one of too many windows" "too big to simulate" \
		simulate -c broadcast -n 1000 --bytes 1T
	ends 1 "an algorithm must apply" "ring needs a commutative operation" \
		simulate -c allreduce -n 4 -a ring --non-commutative
	ends 1 "a ring has a largest group" "ring would send one peer too many messages" \
		explain -c allreduce -n 1M -a ring
	ends 2 "a broadcast has one buffer" "broadcast cannot run in place" \
		explain -c broadcast -n 2 --in-place
	ends 0 "there is help" "--ranks-per-node=N" --help
	ends 2 "a command is needed" "start with a command"
	ends 2 "and must exist" "'explian' is not a command" explian
	ends 2 "the ranks are needed" "--ranks" explain -c barrier
	ends 2 "and a collective" "--collective" simulate -n 2
	ends 2 "which must exist" "'sum' is not a collective" explain -n 2 -c sum
	ends 2 "as must an algorithm" "scan has no algorithm 'ring'" explain -n 2 -c scan -a ring
	ends 2 "and an option" "'--fast'" verify --fast
	ends 2 "an option belongs to its command" "verify does not take --dot" verify -n 2 --dot
	ends 2 "ranks have bounds" "from 1 to 1048576, not '0'" verify -n 0
	ends 2 "a size is a number" "not '8x'" explain -n 2 -c scan --bytes 8x
	ends 2 "the root is a member" "--root must be below" explain -n 2 -c reduce --root 2
	ends 2 "a bandwidth is positive" "not '0'" simulate -n 2 -c scan --bandwidth 0
	ends 2 "a latency is a number" "not 'nan'" simulate -n 2 -c scan --latency nan
}

test_explain
test_rules
test_verify
test_predictions
test_windows
test_joins
test_refusals
exit $verdict
