#!/usr/bin/env bash
# slow_link.sh MBIT COMMAND... runs two ranks of COMMAND over a real slow link: MPI over TCP on the
# loopback of a private network namespace, limited to MBIT Mbit/s. Needs iproute2, and no root.
set -euo pipefail

if [[ $1 != --inside ]]; then
  exec unshare --user --map-root-user --net "$0" --inside "$@"
fi
PATH=$PATH:/usr/sbin:/sbin

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

ip link set lo up
tc qdisc add dev lo root tbf rate "${2}mbit" burst 256kb latency 100ms

TMPDIR=$scratch mpirun --allow-run-as-root --oversubscribe -n 2 --bind-to hwthread \
  --mca mpi_yield_when_idle 0 --mca oob_tcp_if_include lo \
  --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include lo "${@:3}"
