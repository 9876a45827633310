#!/usr/bin/env bash
# Runs the seeded tests on one fresh seed after another, and prints each seed that fails.
#
#   scripts/soak.sh MINUTES
#
# A seed that has begun is finished, so there is always at least one. The output of each failure is kept.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if ! [[ $# = 1 && $1 =~ ^[0-9]+$ ]]; then
  echo "usage: $0 MINUTES, as a whole number" >&2
  exit 2
fi
seconds=$((10#$1 * 60))
logs=${CARGO_TARGET_DIR:-target}/soak
# The library's properties are spread over its modules, so all of its tests run.
suites=('--lib' '--test cluster property::' '--test cluster kinds::generated::' '--test cluster intent::interleaving::' '--test cluster soak::')
failures=()
seeds=0

# Built first, so that a compile error is not blamed on a seed.
cargo test --locked --lib --test cluster --no-run
mkdir -p "$logs"
deadline=$((SECONDS + seconds))

while [ "$seeds" = 0 ] || [ "$SECONDS" -lt "$deadline" ]; do
  seed=$((RANDOM * 32768 + RANDOM))
  seeds=$((seeds + 1))
  verdict=ok
  for suite in "${suites[@]}"; do
    log=$logs/$seed-$(tr -cd '[:lower:]' <<<"${suite##* }").log
    # cargo also succeeds when a filter matches no test.
    # shellcheck disable=SC2086 # A suite is several arguments.
    if PROPERTY_SEED=$seed cargo test --locked $suite >"$log" 2>&1 && grep -q '^test result: ok\. [1-9]' "$log"; then
      rm "$log"
    else
      verdict=FAILED
      failures+=("PROPERTY_SEED=$seed cargo test $suite    # $log")
    fi
  done
  echo "seed $seed: $verdict"
done

echo "seeds tried: $seeds, failures: ${#failures[@]}"
if [ ${#failures[@]} -gt 0 ]; then
  printf '%s\n' "${failures[@]}"
  exit 1
fi
