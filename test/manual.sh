#!/bin/bash
# Checks the manual against the provider and its header, and what a user of a bad stack is told.
# Run it from the build folder.
# shellcheck disable=SC2317 source=test/check.sh
. "$(dirname "$0")/check.sh"

if ! command -v fi_info >/dev/null; then
	echo "skipped: these checks need fi_info (libfabric-bin)"
	exit 77
fi
unset FI_PROVIDER FI_LOG_PROV FI_LOG_SUBSYS
export FI_PROVIDER_PATH=$PWD/prov/coll/.libs FI_TCP_IFACE=lo FI_UDP_IFACE=lo FI_NET_IFACE=lo \
	FI_SOCKETS_IFACE=lo
# A sanitizer's library must be the first that a process loads, and fi_info does not free its hints.
fi_info=(env "LD_PRELOAD=$(ldd "$FI_PROVIDER_PATH/libcoll-fi.so" | awk '/lib[at]san/ { print $3 }')"
	ASAN_OPTIONS=detect_leaks=0 fi_info)
header=$source_dir/include/rdma/fi_ext_coll.h

the_manual_has_the_settings_that_fi_info_lists() {
	"${fi_info[@]}" -e | grep -ao '^# FI_OFI_COLL_[A-Z_]*' | cut -c3- | sort >"$scratch/listed"
	grep FI_OFI_COLL_SHM "$scratch/listed"
	grep -A1 -x '\.TP' "$source_dir/man/fi_coll.7" | sed -n 's/^\.B FI_OFI_COLL_/FI_OFI_COLL_/p' |
		sort | diff "$scratch/listed" -
}

the_manual_has_every_entry_of_the_extension_table() {
	sed -n 's/^\t[a-z_]* (\*\([a-z_]*\))(.*/\1/p' "$header" | sort >"$scratch/entries"
	grep allgatherv "$scratch/entries"
	sed -n '/^\.SH DESCRIPTION/,$s/^\.B //p' "$source_dir/man/fi_ext_coll.3" | sort -u |
		comm -13 - "$scratch/entries" | diff /dev/null -
}

the_manual_has_every_constant_of_the_header() {
	diff <(grep -o '\bFI_COLL_[A-Z0-9_]*' "$header" | sort -u) \
		<(grep -o '\bFI_COLL_[A-Z0-9_]*' "$source_dir/man/fi_ext_coll.3" | sort -u)
}

the_manual_has_every_call_of_the_library() {
	sed -n 's/^[a-z][a-z *]*\(ofi_coll_[a-z_]*\)(.*/\1/p' "$source_dir/include/ofi_coll.h" |
		sort >"$scratch/calls"
	grep ofi_coll_allreduce "$scratch/calls"
	sed -n 's/^\.BR\? \(ofi_coll_[a-z_]*\).*/\1/p' "$source_dir"/man/ofi_coll*.3 | sort -u |
		diff "$scratch/calls" -
}

# refused REASON ARGUMENTS_OF_FI_INFO...
refused() {
	FI_LOG_LEVEL=warn fails_saying ":ofi_coll:.*<warn> .*$1" "${fi_info[@]}" "${@:2}"
}

a_stack_that_works_draws_no_warning() {
	FI_LOG_LEVEL=warn FI_PROVIDER='tcp;ofi_rxm;ofi_coll' "${fi_info[@]}" -c FI_COLLECTIVE \
		>"$scratch/offers" 2>&1
	grep -x 'provider: tcp;ofi_rxm;ofi_coll' "$scratch/offers"
	[[ $(<"$scratch/offers") != *:ofi_coll:* ]]
}

the_log_says_to_name_a_lower_provider() {
	FI_PROVIDER=ofi_coll refused 'hides every lower provider'
}

the_log_says_what_a_datagram_provider_needs() {
	refused 'udp offers no .* ofi_rxd in between' -p 'udp;ofi_coll'
	FI_PROVIDER='udp;ofi_coll' refused 'FI_PROVIDER.* ofi_rxd in between'
}

the_log_names_hints_that_cannot_be_met() {
	refused 'only FI_EP_RDM' -p 'tcp;ofi_rxm;ofi_coll' -t FI_EP_MSG
	refused 'device memory' -p 'tcp;ofi_rxm;ofi_coll' -c 'FI_COLLECTIVE|FI_HMEM'
}

check the_manual_has_the_settings_that_fi_info_lists
check the_manual_has_every_entry_of_the_extension_table
check the_manual_has_every_constant_of_the_header
check the_manual_has_every_call_of_the_library
check a_stack_that_works_draws_no_warning
check the_log_says_to_name_a_lower_provider
check the_log_says_what_a_datagram_provider_needs
check the_log_names_hints_that_cannot_be_met
((failures == 0))
