#!/usr/bin/env bash
# Runs a Kubernetes control plane on loopback, with kwok playing the kubelets.
# usage: cluster.sh up|down|restart-api DIR
# DIR/kubeconfig is an administrator's. DIR/audit.log has a line for each request made with it.
set -euo pipefail
[[ $# == 2 ]] || { sed -n 3p "$0" >&2; exit 1; }
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$2"
dir=$(cd "$2" && pwd)
export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/cache
programs=(kwok kube-scheduler kube-controller-manager kube-apiserver etcd)

launch() {
  # Less garbage collection leaves more of two cores to what is being tested.
  GOGC=400 nohup "$@" >>"$dir/$1.log" 2>&1 </dev/null &
  echo $! >"$dir/$1.pid"
}

# halt checks that the process is still ours, since an id can be reused.
halt() {
  local pid
  pid=$(cat "$dir/$1.pid" 2>/dev/null) || return 0
  if [[ $(ps -ww -o args= -p "$pid" || true) == *"$dir"* ]]; then kill -KILL "$pid"; fi
  rm "$dir/$1.pid"
}

eventually() {
  local deadline=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      echo "gave up on: $*" >&2
      tail -n 5 "$dir"/*.log >&2
      exit 1
    fi
    sleep 0.2
  done
}

# The Service range is on loopback too: the API server dials it for APIServices.
# Webhooks are off, since simulated pods serve none.
launch_api() {
  # shellcheck source=/dev/null
  source "$dir/ports"
  launch kube-apiserver --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "${api_port:?}" \
    --etcd-servers "http://127.0.0.1:${etcd_port:?}" --endpoint-reconciler-type none \
    --service-cluster-ip-range 127.96.0.0/16 --kubelet-preferred-address-types InternalIP \
    --disable-admission-plugins MutatingAdmissionWebhook,ValidatingAdmissionWebhook \
    --enable-priority-and-fairness=false --allow-privileged --authorization-mode RBAC --token-auth-file "$dir/tokens.csv" \
    --tls-cert-file "$dir/tls.crt" --tls-private-key-file "$dir/tls.key" \
    --service-account-issuer https://127.0.0.1 --service-account-key-file "$dir/tls.key" \
    --service-account-signing-key-file "$dir/tls.key" \
    --audit-policy-file "$root/test/cluster/audit.yaml" --audit-log-path "$dir/audit.log"
  eventually kubectl get --raw /readyz
}

up() {
  go run -C "$root" ./test/cluster "$dir"
  # shellcheck source=/dev/null
  source "$dir/ports"
  launch etcd --data-dir "$dir/etcd" --unsafe-no-fsync --listen-peer-urls "http://127.0.0.1:${peer_port:?}" \
    --listen-client-urls "http://127.0.0.1:${etcd_port:?}" --advertise-client-urls "http://127.0.0.1:$etcd_port"
  launch_api
  local control=(--kubeconfig "$dir/system.kubeconfig" --secure-port 0 --leader-elect=false --kube-api-qps 500 --kube-api-burst 1000)
  launch kube-controller-manager "${control[@]}" --controllers '*,-node-lifecycle-controller' \
    --root-ca-file "$dir/tls.crt" --service-account-private-key-file "$dir/tls.key"
  launch kube-scheduler "${control[@]}"
  cd "$root/test/cluster" # stages.yaml names its logs from here
  KWOK_WORKDIR=$dir launch kwok --kubeconfig "$dir/system.kubeconfig" --manage-all-nodes --cidr 127.128.0.1/16 \
    --node-ip 127.0.0.1 --node-port "${kubelet_port:?}" --server-address "127.0.0.1:$kubelet_port" \
    --tls-cert-file "$dir/tls.crt" --tls-private-key-file "$dir/tls.key" --config stages.yaml
  kubectl create --filename nodes.yaml --filename storage.yaml >/dev/null
  # Only the node lifecycle controller, which is off, would remove this.
  kubectl taint nodes node-a node-b node-c node.kubernetes.io/not-ready- >/dev/null
  eventually kubectl get serviceaccount default
}

case $1 in
up)
  PATH=$("$root/scripts/tools.sh" cluster):$PATH
  up
  ;;
restart-api)
  PATH=$("$root/scripts/tools.sh" cluster):$PATH
  halt kube-apiserver
  sleep 3 # longer than a client retries by itself
  launch_api
  ;;
down) for program in "${programs[@]}"; do halt "$program"; done ;;
*) sed -n 3p "$0" >&2; exit 1 ;;
esac
