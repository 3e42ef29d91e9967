#!/usr/bin/env bash
# cluster.sh LINE runs a shell line beside three hosts, node0 to node2, made of namespaces. Each has
# its own name, address, boot id, /dev/shm, uptime and time of day. They share the files, and reach
# nothing but each other. It needs no root. In LINE:
#
#   on HOST WORD...    runs a command there, as ssh does
#   unplug HOST        cuts it off without a word to its peers, as a power failure does
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

case ${0##*/} in
  on)
    number=${1#node}
    # Wall clocks are 1.5 s apart, and uptimes 1,000 s.
    exec ip netns exec "$1" unshare --uts --time --fork --monotonic "$((number * 1000))" bash -c "
      hostname $1
      mount --bind $CLUSTER/$1/shm /dev/shm
      mount --bind $CLUSTER/$1/boot_id /proc/sys/kernel/random/boot_id
      export TMPDIR=$CLUSTER/$1/tmp FAKETIME=+$((number * 3 / 2)).$((number % 2 * 5))
      export LD_PRELOAD=$FAKETIME_LIBRARY FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1
      ${*:2}"
    ;;
  unplug) exec ip link set "to-$1" nomaster ;;
esac

if [[ $1 != --inside ]]; then
  exec unshare --user --map-root-user --net --mount --pid --fork --kill-child --mount-proc \
    "$0" --inside "$1"
fi

mount -t tmpfs tmpfs /run
export CLUSTER=/run/cluster ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0
FAKETIME_LIBRARY=$(faketime -m -f +0 printenv LD_PRELOAD)
export FAKETIME_LIBRARY="'$FAKETIME_LIBRARY'"
mkdir -p $CLUSTER/bin
for verb in on unplug; do ln -s "$(realpath "$0")" $CLUSTER/bin/$verb; done
echo "127.0.0.1 localhost" >$CLUSTER/hosts
ip link add switch up type bridge
for number in 0 1 2; do
  host=node$number address=10.77.0.1$number
  mkdir -p $CLUSTER/$host/{shm,tmp}
  cat /proc/sys/kernel/random/uuid >$CLUSTER/$host/boot_id
  echo "$address $host" >>$CLUSTER/hosts
  ip netns add $host
  ip link add to-$host up master switch type veth peer name eth0 netns $host
  ip -n $host address add $address/24 dev eth0
  ip -n $host link set eth0 up
  ip -n $host link set lo up
done
mount --bind $CLUSTER/hosts /etc/hosts
PATH=$CLUSTER/bin:$PATH bash -c "$2"
