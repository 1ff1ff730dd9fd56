package diff

import (
	"slices"
	"strconv"
)

// immutablePaths are the fields that the API server refuses to change, by kind and group.
var immutablePaths = map[string][]string{
	"Deployment.apps":  {"spec.selector"},
	"DaemonSet.apps":   {"spec.selector"},
	"ReplicaSet.apps":  {"spec.selector"},
	"StatefulSet.apps": {"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"},
	"Job.batch":        {"spec.selector", "spec.template", "spec.completionMode", "spec.podFailurePolicy", "spec.successPolicy"},
	"Service":          {"spec.clusterIP", "spec.loadBalancerClass"},
	"Secret":           {"type"},

	"PersistentVolumeClaim":                        {"spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.selector", "spec.dataSource"},
	"RoleBinding.rbac.authorization.k8s.io":        {"roleRef"},
	"ClusterRoleBinding.rbac.authorization.k8s.io": {"roleRef"},
	"StorageClass.storage.k8s.io":                  {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"PriorityClass.scheduling.k8s.io":              {"value", "preemptionPolicy"},
	"IngressClass.networking.k8s.io":               {"spec.controller"},
}

// serverDefaults are immutable fields that may be spelled out or left out freely.
var serverDefaults = []any{"OrderedReady", "Opaque", "NonIndexed", "Filesystem", "Delete", "Immediate", "PreemptLowerPriority", ""}

func (o Object) removal() Effect {
	switch {
	case o.Hook:
		return ""
	case o.text("metadata", "annotations", "helm.sh/resource-policy") == "keep":
		return Kept
	}
	return Deletes
}

func markEffects(before, after Object, changes []Change) {
	if after.Hook { // created afresh each time
		return
	}
	kind := after.kind().GroupKind().String()
	frozen := immutablePaths[kind]
	if before.text("immutable") == "true" && (kind == "Secret" || kind == "ConfigMap") {
		frozen = slices.Concat(frozen, []string{"data", "binaryData", "immutable"})
	}
	rolls := slices.Contains([]string{"Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"}, kind) &&
		after.text("spec", "updateStrategy", "type") != "OnDelete" && after.text("spec", "paused") != "true"
	pods, err := strconv.Atoi(after.text("spec", "replicas"))
	partition, _ := strconv.Atoi(after.text("spec", "updateStrategy", "rollingUpdate", "partition"))
	pods = max(pods-partition, 0)
	for i := range changes {
		change := &changes[i]
		isDefault := func(value any) bool { return sameScalar(value, change.Old) || sameScalar(value, change.New) }
		switch {
		case under(change.Path, frozen...) && (change.Op == Modify || !slices.ContainsFunc(serverDefaults, isDefault)):
			change.Effect = Immutable
		case rolls && under(change.Path, "spec.template") && (pods > 0 || err != nil):
			change.Effect, change.Pods = RestartsPods, pods
		}
	}
}
