# SPDX-License-Identifier: BSD-2-Clause
# fi_coll_run --check, which sources this. It ends with status 1 if something is wrong.
# shellcheck shell=bash disable=SC2154 # fi_coll_run's variables

problems=0

good() {
	printf 'ok       %-14s %s\n' "$1" "$2"
}

note() {
	printf 'note     %-14s %s\n' "$1" "$2"
}

# problem TOPIC WHAT REMEDY
problem() {
	printf 'PROBLEM  %-14s %s\n%24s%s\n' "$1" "$2" '' "$3"
	problems=$((problems + 1))
}

# bench VARIABLE=VALUE...: runs a short job of two ranks, and sets output and complaint.
bench() {
	local status=0

	output=$(env FI_LOG_LEVEL=warn "$@" "$bin/fi_coll_bench" --ranks 2 --timeout 30 --sizes 1M \
		--batches 1 --batch-ms 1 2>&1) || status=$?
	complaint=$(grep -m1 -E 'ofi_coll:|fi_coll_bench:' <<<"$output") || true
	return "$status"
}

check_mpis() {
	local launcher mpi library seen=''

	while read -r launcher; do
		mpi=$(mpi_of_launcher "$launcher")
		[[ $seen != *"<$mpi ${launcher%/*}>"* ]] || continue
		seen+="<$mpi ${launcher%/*}>"
		if [[ ! $mpi ]]; then
			problem MPI "$launcher is not known" "Put the output of fi_coll_run --mpi NAME --env in the job's script."
		elif library=$(library_for "$mpi"); then
			good MPI "$launcher ($mpi) gets $library"
		else
			problem MPI "ofi_coll is not installed for $launcher ($mpi)" "To add it, $(how_to_build)"
		fi
	done < <(type -aP mpirun mpiexec | xargs -r -d '\n' dirname | xargs -r -d '\n' realpath | awk '!seen[$0]++' |
		while read -r folder; do type -P "$folder/mpirun" || type -P "$folder/mpiexec"; done)
	[[ $seen ]] || note MPI "no mpirun or mpiexec is on the PATH"
}

check_node() {
	if bench FI_OFI_COLL_SHM=1 && [[ $output == *'network: none'* ]]; then
		good 'shared memory' 'two ranks reduced 1 MiB through it'
	else
		problem 'shared memory' "${complaint:-two ranks do not get it}" \
			'Allow memfd_create and Unix sockets, and raise any limit that is named.'
		return
	fi
	if bench FI_OFI_COLL_SHM=1 FI_OFI_COLL_SHM_MOVER=cma && [[ $output != *'single copy'* ]]; then
		good 'single copy' 'process_vm_readv works between ranks'
	else
		problem 'single copy' 'process_vm_readv is refused, so some large messages are copied twice' \
			'Set kernel.yama.ptrace_scope to 0, or give the container CAP_SYS_PTRACE.'
	fi
}

check_network() {
	if type -P fi_info >/dev/null; then
		good providers "$(fi_info -t FI_EP_RDM -c FI_TAGGED 2>/dev/null | sed -n 's/^provider: //p' | sort -u | xargs)"
	else
		note providers "install libfabric's fi_info to list them"
	fi
	if bench FI_OFI_COLL_SHM=0 && [[ $output =~ network:\ ([^\)]*) ]]; then
		good network "without an MPI, nodes talk through ${BASH_REMATCH[1]}"
		[[ ! $output =~ (this\ node\ has\ the\ fast[^$'\n']*) ]] ||
			problem network "${BASH_REMATCH[1]}" "Install a libfabric that has the card's provider."
	else
		problem network "${complaint:-no provider works}" \
			'Install libfabric 1.17 or later, and check FI_PROVIDER. Jobs under MPI do not need it.'
	fi
}

# count_of COLUMN: how many different values lscpu has in it.
count_of() {
	lscpu --parse="$1" | grep -v '^#' | sed 's/.*[:,]//' | sort -u | wc -l
}

# check_limit FLAG NAME LEAST
check_limit() {
	local limit

	limit=$(ulimit "$1")
	if [[ $limit == unlimited ]] || ((limit >= $3)); then
		good limits "$2: $limit"
	else
		problem limits "$2: only $limit" "Raise it to $3 or more, with ulimit $1."
	fi
}

check_mpis
check_node
check_network
good topology "sockets: $(count_of socket), NUMA nodes: $(count_of node), last-level caches: $(count_of cache), cores: $(count_of core), CPUs allowed: $(nproc)"
check_limit -n 'open files' 256
# A node's segment is a sparse file of about 8 MiB for each rank.
check_limit -f 'file size in KiB' $((8192 * $(nproc)))
check_limit -v 'address space in KiB' $((1048576 + 8192 * $(nproc)))
[[ ! -d /sys/class/infiniband && ! -d /sys/class/cxi ]] || check_limit -l 'locked memory in KiB' 65536
((problems == 0))
