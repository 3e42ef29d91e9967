#!/usr/bin/env bash
# Benchmarks both fused ops over a real slow link: MPI over TCP on the loopback of a private network
# namespace, limited by a token bucket. Needs iproute2, and no root.
#   slow_link.sh [MBIT [FLAG...]]
# MBIT is the rate in Mbit/s that the two ranks share. The flags go to `weft bench`.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
  exec unshare --user --map-root-user --net "$0" --inside "$@"
fi
mbit=${2:-2800}
flags=("${@:3}")
weft=$(cd "$(dirname "$0")/../.." && pwd)/build/bin/weft
PATH=$PATH:/usr/sbin:/sbin

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

ip link set lo up
tc qdisc add dev lo root tbf rate "${mbit}mbit" burst 256kb latency 100ms

for op in all_gather_matmul matmul_reduce_scatter; do
  TMPDIR=$scratch mpirun --allow-run-as-root --oversubscribe -n 2 --bind-to hwthread \
    --mca mpi_yield_when_idle 0 --mca oob_tcp_if_include lo \
    --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo \
    "$weft" bench "$op" --backend mpi --db "$scratch/runs.db" --no-trace "${flags[@]}"
done
