#!/usr/bin/env bash
# Checks weft on this machine's GPUs, and prints a table: run [FOLDER FOR THE LOGS]
# LIMIT_S is each step's time limit (120), and RANKS the number of GPUs to use (all, up to 8).
# The exit code is 0 if no step failed, 1 if one did, and 3 if nothing could run.
set -uo pipefail

here=$(cd "$(dirname "$0")" && pwd)
out=${1:-gpu-check-results}
mkdir -p "$out" && out=$(cd "$out" && pwd) || exit 3
limit_s=${LIMIT_S:-120}
cuda=${CUDA_HOME:-/usr/local/cuda}
libraries=$here/lib/carried${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:$cuda/lib64:$cuda/extras/CUPTI/lib64
export PATH=$here/bin:$PATH:$cuda/bin WEFT_DB=$out/weft.db OPENBLAS_NUM_THREADS=1
rm -f "$WEFT_DB"

checks="" timings="" failed=0 log=""

limited() { timeout -k 10 "$limit_s" env LD_LIBRARY_PATH="$libraries" "$@"; }
row() { checks+=$(printf '%-48s %-8s %4s  %s' "$@")$'\n'; }
skip() { row "$1" skipped "" "$2"; }
# The first value of a key in the last step's JSON.
field() { grep -o "\"$1\":[^,}]*" "$log" | head -n 1 | cut -d: -f2; }
has() { grep -q "\"name\":\"$1\",\"ok\":true" "$out/doctor.json"; }

# step TITLE COMMAND... keeps the command's output in $log.
step() {
  local title=$1 start=$SECONDS status=0 result=ok note=""
  shift
  log=$out/${title//[^a-zA-Z0-9_]/-}.log
  echo "$title" >&2
  limited "$@" >"$log" 2>&1 || status=$?
  if ((status != 0)); then
    failed=1 result=FAILED note=$(tail -n 1 "$log" | cut -c 1-120)
    if ((status == 124 || status == 137)); then result=TIMEOUT; fi
  fi
  row "$title" "$result" "$((SECONDS - start))" "$note"
  return "$status"
}

look_at_machine() {
  if ! limited weft doctor --json >"$out/doctor.json"; then
    echo "weft does not start here. It needs $(cat "$here/lib/packed-with") or later." >&2
    exit 3
  fi
  limited weft doctor | grep -E '^(driver|GPUs|peer access|cuBLASLt|NCCL|CUPTI) ' | tee "$out/machine.txt"
  echo
  log=$out/doctor.json
  gpus=$(field gpu_count)
  simulated=$(field simulated)
  ranks=${RANKS:-$((gpus < 8 ? gpus : 8))}
  if ((gpus > 0)) && ! [[ $ranks =~ ^[1-9][0-9]*$ && $ranks -le $gpus ]]; then
    echo "RANKS is $ranks. Choose from 1 to $gpus." >&2
    exit 3
  fi
  # NCCL refuses to share a GPU, and cuda's ranks can.
  cuda_ranks=$((ranks > 1 ? ranks : 2))
  backends=()
  ((gpus > 0)) || return
  if ((ranks == 1)) || has "peer access"; then backends+=(cuda); else skip cuda "no peer access"; fi
  if has NCCL; then backends+=(nccl); else skip nccl "no NCCL"; fi
  if ((ranks == 1)); then export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0}; fi
  if ((ranks == 1)); then CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES%%,*}; fi
}

ranks_of() { if [[ $1 == cuda ]]; then echo "$cuda_ranks"; else echo "$ranks"; fi; }

check_conformance() {
  local backend count
  step kernels kernel_tests
  for backend in "${backends[@]}"; do
    count=$(ranks_of "$backend")
    step "conformance, $backend, $count-rank" gpu_conformance "$backend" "$count"
  done
}

check_capture() {
  local backend=${backends[0]} count
  has CUPTI || { skip capture "no CUPTI" && return; }
  count=$(ranks_of "$backend")
  step "capture, $backend" weft bench all_gather_matmul --backend "$backend" --ranks "$count" \
    -d bfloat16 --shape "$((count * side / 8)),$((side / 2)),$((side / 2))" -n 2 --name capture || return
  step "capture has GPU work on every rank" bash -o pipefail -c \
    "weft report capture --json | grep -o '\"basis\":\"device\"' | wc -l | grep -x $count"
  step "capture as a picture" weft export capture -o "$out/capture.svg"
}

check_memory() {
  [[ $simulated == false ]] || { skip compute-sanitizer "simulated" && return; }
  command -v compute-sanitizer >/dev/null || { skip compute-sanitizer "not installed" && return; }
  [[ ${backends[0]} == cuda ]] || { skip compute-sanitizer "needs the cuda back end" && return; }
  local check
  for check in all_reduce all_reduce_coalesced matmul_reduce_scatter pass_q_decode; do
    step "compute-sanitizer, $check" compute-sanitizer --target-processes all --error-exitcode 1 \
      --report-api-errors no gpu_conformance cuda 2 "$check"
  done
}

# compare OP SIZE FLAGS... times an op on each back end, beside plain NCCL and cuBLASLt.
compare() {
  local op=$1 size=$2 plain_us="" backend count
  shift 2
  if has NCCL && step "plain $op $size" plain_nccl "$ranks" "$iterations" "$op" "$size"; then
    plain_us=$(field time_us)
  fi
  for backend in "${backends[@]}"; do
    count=$(ranks_of "$backend")
    step "$backend $op $size" weft bench "$op" --backend "$backend" --ranks "$count" -d bfloat16 \
      -n "$iterations" -w 5 --no-trace --json "$@" || continue
    timings+=$(awk -v row="$(printf '%-22s %-18s %-8s' "$op" "$size" "$backend")" \
      -v weft="$(field time_us)" -v plain="$plain_us" 'BEGIN {
        printf "%s %11.1f", row, weft
        if (plain != "") printf " %11.1f %9.2fx", plain, plain / weft
      }')$'\n'
  done
}

run_benchmarks() {
  local bytes shape=$((cuda_ranks * side / 4)),$side,$side
  for bytes in "${sizes[@]}"; do compare all_reduce "$bytes" -b "$bytes" -e "$bytes"; done
  compare all_gather_matmul "$shape" --shape "$shape"
  compare matmul_reduce_scatter "$shape" --shape "$shape"
}

print_tables() {
  printf '\n%-48s %-8s %4s\n%s\n' step result s "$checks"
  if [[ $simulated == true ]]; then echo "Simulated GPUs: nothing here says anything about hardware."; fi
  if ((ranks == 1)); then
    echo "One GPU: ranks shared it to check results. Timings would mean nothing, and are left out."
  elif [[ -n $timings ]]; then
    printf '%-22s %-18s %-8s %11s %11s %10s\n%s' "op, $ranks ranks" "bytes or M,N,K" "back end" \
      "weft (us)" "plain (us)" speed-up "$timings"
  fi
  echo "Logs and runs are in $out."
}

look_at_machine
if ((gpus == 0 || ${#backends[@]} == 0)); then
  step "all_reduce on shm" weft bench all_reduce -e 4K
  skip "everything on GPUs" "no GPU back end can run: see $out/doctor.json"
  print_tables | tee "$out/table.txt"
  exit 3
fi

side=4096 iterations=50 sizes=(4096 262144 4194304 134217728)
if ((ranks == 1)); then iterations=2; fi
if [[ $simulated == true ]]; then side=64 iterations=2 sizes=(4096); fi
check_conformance
check_capture
check_memory
run_benchmarks
print_tables | tee "$out/table.txt"
exit "$failed"
