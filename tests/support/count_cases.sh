#!/usr/bin/env bash
# count_cases.sh FOLDER: sums up the cases of the test programs that wrote their results there, and
# names those that were skipped. ctest runs it last, since it counts only programs itself.
set -euo pipefail
shopt -s nullglob
cd "$1"

awk -F '\t' '
  { ++count[$1] }
  $1 == "skipped" { names[$3] = names[$3] "    " substr(FILENAME, 3) ": " $2 "\n" }
  END {
    for (reason in names) printf "\nSkipped, because %s:\n%s", reason, names[reason]
    printf "\nTest cases: %d passed, %d skipped, %d failed\n",
      count["passed"], count["skipped"], count["failed"]
  }' /dev/null ./*
