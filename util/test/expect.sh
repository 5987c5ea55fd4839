# SPDX-License-Identifier: BSD-2-Clause
# What the tests of the tools share. They source it, in the build folder.
# shellcheck shell=bash disable=SC2034 # the variables are for those tests

source_root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export FI_PROVIDER_PATH=$PWD/prov/coll/.libs FI_TCP_IFACE=lo FI_NET_IFACE=lo PYTHONDONTWRITEBYTECODE=1
# PMIx and MPI keep memory until they exit.
no_leak_check=(env "ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0")
mpirun=("${no_leak_check[@]}" mpirun --allow-run-as-root --oversubscribe --bind-to none)
failures=0

# expect BEHAVIOUR STATUS LINES PATTERN COMMAND...: LINES lines of output match; + means any.
expect() {
	local behaviour=$1 status=$2 lines=$3 pattern=$4 got matches

	timeout -k 5 60 "${@:5}" >"$scratch/output" 2>&1 </dev/null
	got=$?
	matches=$(grep -Ec -- "$pattern" "$scratch/output")
	if [[ $got == "$status" && ($matches == "$lines" || ($lines == + && $matches != 0)) ]]; then
		echo "ok: $behaviour"
		return
	fi
	echo "FAILED: $behaviour: status $got, and $matches lines match /$pattern/, from ${*:5}"
	cat "$scratch/output"
	failures=$((failures + 1))
}
