#!/bin/bash
# Shows that scripts/check-layers accepts the provider, and that it can fail.
# shellcheck disable=SC2317 source=test/check.sh
. "$(dirname "$0")/check.sh"

# layers_of FILE LINE: checks a tree of one file.
layers_of() {
	local tree

	tree=$(mktemp -dp "$scratch")
	mkdir -p "$tree/$(dirname "$1")"
	echo "$2" >"$tree/$1"
	"$source_dir/scripts/check-layers" "$tree"
}

includes_in_the_provider_point_down() {
	"$source_dir/scripts/check-layers"
}

each_layer_may_include_the_next_but_not_the_one_before() {
	local upper=provider lower

	for lower in group engine transport topo algo plan reduce base; do
		layers_of "$upper/a.c" "#include \"$lower/b.h\""
		fails_saying "^$lower/a.c:1: $lower includes $upper/b.h" \
			layers_of "$lower/a.c" "#include \"$upper/b.h\""
		upper=$lower
	done
}

other_spellings_of_an_upward_include_are_caught() {
	fails_saying 'transport includes engine' layers_of transport/shm/a.h '#  include <engine/b.h>'
	fails_saying 'from the top' layers_of base/a.c '#include "../provider/b.h"'
	fails_saying 'from the top' layers_of base/a.c '#include "b.h"'
	fails_saying 'none of the layers' layers_of extra/a.c '#include "base/b.h"'
}

units_of_one_folder_may_not_include_each_other() {
	local tree=$scratch/cycle

	mkdir -p "$tree/engine"
	printf '#include "engine/%s.h"\n' a b >"$tree/engine/a.c"
	printf '#include "engine/%s.h"\n' b c >"$tree/engine/b.c"
	"$source_dir/scripts/check-layers" "$tree"
	echo '#include "engine/a.h"' >"$tree/engine/c.h"
	fails_saying 'contains a loop' "$source_dir/scripts/check-layers" "$tree"
}

check includes_in_the_provider_point_down
check each_layer_may_include_the_next_but_not_the_one_before
check other_spellings_of_an_upward_include_are_caught
check units_of_one_folder_may_not_include_each_other
((failures == 0))
