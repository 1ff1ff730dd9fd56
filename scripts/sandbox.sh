# shellcheck shell=bash
# Sourced by demo.sh and bench.sh: a private Helm home with the plugin in it, and a cluster, both gone on exit.
# It leaves the user's own kubeconfig and Helm home alone.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$("$root/scripts/tools.sh" cluster)
"$root/scripts/build.sh"

sandbox=$(mktemp -d)
trap '"$root/scripts/cluster.sh" down "$sandbox/cluster"; rm -rf "$sandbox"' EXIT
echo "starting a control plane on loopback"
"$root/scripts/cluster.sh" up "$sandbox/cluster"

unset "${!HELM_@}"
mkdir "$sandbox/bin"
ln -s "$tools/helm3" "$sandbox/bin/helm"
export PATH=$sandbox/bin:$tools:$PATH KUBECONFIG=$sandbox/cluster/kubeconfig KUBECACHEDIR=$sandbox/kube
export HELM_CONFIG_HOME=$sandbox/helm HELM_DATA_HOME=$sandbox/helm HELM_CACHE_HOME=$sandbox/helm
helm plugin install "$root"
