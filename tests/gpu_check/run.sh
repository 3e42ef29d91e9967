#!/usr/bin/env bash
# Checks weft on this machine's GPUs. docs/gpu.md describes the steps.
set -uo pipefail

all_steps=kernels,conformance,capture,pytorch,backend,speed,sanitizer
usage="usage: run [--only STEP,...] [--allow-skip STEP,...] [FOLDER FOR THE RESULTS]
Steps: $all_steps
RANKS is the number of GPUs to use (all, up to 8), and LIMIT_S the seconds for one check (90).
Exit code: 0 if all passed, 1 if one failed or was skipped, 2 for bad usage, 3 if nothing can run."

# weft gives up on a peer after 20 s here, so that a hang ends in its diagnosis, not in this limit.
check_limit_s=${LIMIT_S:-90} total_limit_s=450
export WEFT_TEST_TIMEOUT_S=20

here=$(cd "$(dirname "$0")" && pwd)
steps=$all_steps may_skip="" ranks=${RANKS:-} out=gpu-check-results
while (($# > 0)); do
  case $1:$# in
    --help:* | -h:*) echo "$usage" && exit 0 ;;
    -*:1) echo "$usage" >&2 && exit 2 ;;
    [^-]*) out=$1 && shift && continue ;;
    --only:*) steps=$2 ;;
    --allow-skip:*) may_skip=$2 ;;
    *) echo "$usage" >&2 && exit 2 ;;
  esac
  shift 2
done
for step in ${steps//,/ } ${may_skip//,/ }; do
  [[ ,$all_steps, == *,$step,* ]] || { echo "No step is called $step. Choose from $all_steps." >&2 && exit 2; }
done
[[ -n ${steps//,/} ]] || { echo "$usage" >&2 && exit 2; }

mkdir -p "$out" && out=$(cd "$out" && pwd) || exit 3
work=$(mktemp -d) && logs=$work/logs && mkdir "$logs" || exit 3
trap 'tar -C "$work" -czf "$out/logs.tar.gz" logs; rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
: >"$out/table.txt"

cuda=${CUDA_HOME:-/usr/local/cuda}
wheels=$(python3 -c 'import glob, sys
print(*(lib for top in sys.path if top for lib in glob.glob(top + "/nvidia/*/lib")), sep=":")' 2>/dev/null)
libraries=$here/lib/carried${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}:$cuda/lib64:$cuda/extras/CUPTI/lib64${wheels:+:$wheels}
export PATH=$here/bin:$PATH:$cuda/bin WEFT_DB=$work/weft.db OPENBLAS_NUM_THREADS=1
failed=0 log=""

say() { echo "$*" | tee -a "$out/table.txt"; }
row() { say "$(printf '%-12s %-50s %-8s %s' "$step" "$@")"; }
# The first value of a key in the last command's JSON.
field() { grep -o "\"$1\":[^,}]*" "$log" | head -n 1 | cut -d: -f2; }
has() { grep -q "\"name\":\"$1\",\"ok\":true" "$logs/doctor.json"; }

skip() {
  if [[ ,$may_skip, == *,$step,* ]]; then row "$1" skipped "$2" && return; fi
  row "$1" FAILED "$2. To go without, pass --allow-skip $step."
  failed=1
}

# attempt TITLE COMMAND... keeps the output in $log, and prints a row only if the command fails.
attempt() {
  local title=$1 left_s=$((total_limit_s - SECONDS)) status=0
  shift
  log=$logs/$step-${title//[^a-zA-Z0-9_]/-}.log
  if ((left_s <= 0)); then
    row "$title" FAILED "no time is left. Run it with --only $step."
    failed=1 && return 1
  fi
  timeout -k 5 "$((left_s < check_limit_s ? left_s : check_limit_s))" \
    env LD_LIBRARY_PATH="$libraries" "$@" >"$log" 2>&1 || status=$?
  case $status in
    0) return 0 ;;
    124 | 137) row "$title" TIMEOUT "$(tail -n 1 "$log" | cut -c 1-200)" ;;
    *) row "$title" FAILED "$(tail -n 1 "$log" | cut -c 1-200)" ;;
  esac
  failed=1 && return 1
}

check() {
  local start=$SECONDS
  attempt "$@" || return
  if grep -q '^SKIPPED: ' "$log"; then
    skip "$1" "$(grep -m 1 '^SKIPPED: ' "$log" | cut -c 10-200)"
  else
    row "$1" ok "$((SECONDS - start)) s"
  fi
}

# judge TITLE WEFT_US LIMIT_US LIMIT TARGET_PERCENT. A target of 0 only shows the figure.
judge() {
  local percent result=ok
  if [[ $simulated == true ]]; then row "$1" ok "ran; simulated, so not timed" && return; fi
  percent=$(awk -v weft="$2" -v limit="$3" 'BEGIN { printf "%d", 100 * limit / weft }')
  if ((percent < $5)); then result=SLOW failed=1; fi
  row "$1" "$result" "$(awk -v us="$2" -v target="$5" -v rest="$percent% of the speed of $4" \
    'BEGIN { printf "%.1f us, %s", us, rest; if (target) printf "; the target is %d%%", target }')"
}

look_at_machine() {
  log=$logs/doctor.json
  if ! LD_LIBRARY_PATH=$libraries weft doctor --json >"$log"; then
    say "weft does not start here. It needs $(cat "$here/lib/packed-with") or later." && exit 3
  fi
  LD_LIBRARY_PATH=$libraries weft doctor >"$logs/doctor.txt"
  say "$(grep -E '^(driver|GPUs|peer access|cuBLASLt|NCCL|CUPTI) ' "$logs/doctor.txt")"$'\n'
  local gpus
  gpus=$(field gpu_count) simulated=$(field simulated)
  if ((gpus == 0)); then say "There is no GPU to check." && exit 3; fi
  ranks=${ranks:-$((gpus < 8 ? gpus : 8))}
  if ! [[ $ranks =~ ^[1-9][0-9]*$ && $ranks -le $gpus ]]; then
    say "RANKS is $ranks. Choose from 1 to $gpus." && exit 2
  fi
  # With one rank NCCL launches nothing, so results are checked on two that share the GPU.
  peers=$((ranks > 1 ? ranks : 2))
  if ((ranks == 1)); then
    CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0}
    export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES%%,*} WEFT_TEST_RANKS_AS_HOSTS=1
  fi
}

# can_use BACKEND TITLE
can_use() {
  if [[ $1 == nccl ]] && ! has NCCL; then skip "$2" "there is no NCCL" && return 1; fi
  if [[ $1 == cuda ]] && ((ranks > 1)) && ! has "peer access"; then
    skip "$2" "the GPUs have no peer access" && return 1
  fi
  return 0
}

step_kernels() {
  check "within one GPU" kernel_tests --source-file='*local_test*'
  check "between ranks" kernel_tests --source-file-exclude='*local_test*'
}

step_conformance() {
  local backend
  for backend in cuda nccl; do
    can_use "$backend" "$backend" && check "$backend, $peers ranks" gpu_conformance "$backend" "$peers"
  done
}

# expect TITLE VALUE NAME QUERY, in which RUN stands for the id of the run of that name.
expect() {
  local found run="(select id from runs where name = '$3')"
  attempt "$1" weft query "${4//RUN/$run}" --csv || return
  found=$(tail -n 1 "$log" | tr -d '\r')
  if [[ $found == "$2" ]]; then row "$1" ok && return; fi
  row "$1" FAILED "$found in place of $2"
  failed=1
}

step_capture() {
  has CUPTI || { skip "GPU work" "there is no CUPTI" && return; }
  if can_use cuda "a fused op" &&
    check "a fused op on cuda" weft bench all_gather_matmul --backend cuda --ranks "$peers" \
      -d bfloat16 --shape "$((peers * side / 8)),$((side / 2)),$((side / 2))" -n 2 --name fused; then
    expect "every rank has kernels and stream waits" "$((2 * peers))" fused \
      "select count(*) from (select distinct rank_index, category from events
       where run_id = RUN and (category = 'kernel' or name = 'Stream Wait Event'))"
    check "its picture" weft export fused -o "$logs/capture.svg"
  fi
  if can_use nccl "NCCL's calls" &&
    check "weft record on nccl" weft record --name nccl -- gpu_conformance nccl "$peers" all_reduce; then
    expect "every rank's NCCL kernels have an op and a size" "$peers" nccl \
      "select count(*) from (select rank_index from collectives join events using (run_id, rank_index, event_id)
       where run_id = RUN and category = 'kernel' group by rank_index having min(op != 'unknown' and bytes is not null))"
  fi
}

step_pytorch() {
  if [[ $simulated == true ]]; then skip "weft record" "PyTorch cannot use a simulated GPU" && return; fi
  python3 -c 'import importlib.util as i, sys; sys.exit(not i.find_spec("torch"))' 2>/dev/null ||
    { skip "weft record" "python3 has no PyTorch" && return; }
  # The job keeps the libraries of its own wheels.
  local job=(env LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" python3 "$here/lib/train.py") plain_us
  attempt "a training job" "${job[@]}" --trace "$work/torch.json" || return
  plain_us=$(field step_us)
  attempt "the job under weft record" weft record --name recorded --capture-range measured -- "${job[@]}" || return
  judge "a recorded training step" "$(field step_us)" "$plain_us" "the job alone" 97
  check "the same GPU work as torch.profiler saw" python3 "$here/lib/same_work.py" recorded "$work/torch.json"
}

# weft.torch, from the wheel that python3 has. Its tests need four ranks, which may share GPUs.
step_backend() {
  local title="weft.torch beside gloo" file
  if [[ $simulated == true ]]; then skip "$title" "PyTorch cannot use a simulated GPU" && return; fi
  python3 -c 'import pytest, weft.torch' 2>/dev/null ||
    { skip "$title" "python3 lacks PyTorch, pytest or weft's wheel" && return; }
  for file in "$here"/lib/ranks/test_*.py; do
    check "weft.torch: ${file##*/}" env LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" WEFT_TORCH_DEVICE=cuda \
      WEFT_SECRET="$(od -An -N16 -tx8 /dev/urandom | tr -d ' ')" python3 -m torch.distributed.run \
      --standalone --nproc-per-node 4 -m pytest -q -x -p no:cacheprovider "$file"
  done
}

# beside_plain OP SIZE NCCL_TARGET FLAGS...
beside_plain() {
  local op=$1 size=$2 target=$3 plain_us backend
  shift 3
  attempt "plain $op $size" plain_nccl "$ranks" "$iterations" "$op" "$size" || return
  plain_us=$(field time_us)
  for backend in nccl cuda; do
    can_use "$backend" "$op $size on $backend" &&
      attempt "$op $size on $backend" weft bench "$op" --backend "$backend" --ranks "$ranks" \
        -d bfloat16 -n "$iterations" -w 5 --no-trace --json "$@" &&
      judge "$op $size on $backend" "$(field time_us)" "$plain_us" "$limit" "$target"
    target=0
  done
}

step_speed() {
  local title weft_us copy_us target bytes op limit="plain NCCL" shape=$((peers * side / 4)),$side,$side
  if attempt "weft's kernels" kernel_speeds "${sizes[-1]}"; then
    while IFS=$'\t' read -r title weft_us copy_us target; do
      judge "$title" "$weft_us" "$copy_us" memory "$target"
    done < <(grep $'\t' "$log")
  fi
  can_use nccl "beside plain NCCL" || return
  for bytes in "${sizes[@]}"; do beside_plain all_reduce "$bytes" 95 -b "$bytes" -e "$bytes"; done
  if ((ranks == 1)); then limit="cuBLASLt alone"; else limit="NCCL, then cuBLASLt"; fi
  for op in all_gather_matmul matmul_reduce_scatter; do beside_plain "$op" "$shape" 0 --shape "$shape"; done
}

step_sanitizer() {
  if [[ $simulated == true ]]; then skip compute-sanitizer "it cannot use a simulated GPU" && return; fi
  command -v compute-sanitizer >/dev/null || { skip compute-sanitizer "it is not installed" && return; }
  can_use cuda compute-sanitizer || return
  check compute-sanitizer compute-sanitizer --target-processes all --error-exitcode 1 \
    --report-api-errors no gpu_conformance cuda 2 all_reduce matmul_reduce_scatter pass_q_decode
}

look_at_machine
side=4096 iterations=50 sizes=(4096 262144 4194304 268435456)
if [[ $simulated == true ]]; then side=64 iterations=2 sizes=(16384); fi
for step in ${steps//,/ }; do
  case $step in
    kernels) step_kernels ;;
    conformance) step_conformance ;;
    capture) step_capture ;;
    pytorch) step_pytorch ;;
    backend) step_backend ;;
    speed) step_speed ;;
    sanitizer) step_sanitizer ;;
  esac
done

say ""
if [[ $simulated == true ]]; then say "Simulated GPUs: nothing here says anything about hardware."; fi
if ((ranks == 1)); then say "One GPU: speeds are those of one rank, and no link between GPUs was used."; fi
say "$(if ((failed)); then echo FAILED; else echo Passed; fi) in $SECONDS s. The logs are in $out/logs.tar.gz."
exit "$failed"
