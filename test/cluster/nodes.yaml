---
apiVersion: v1
kind: Node
metadata:
  name: node-a
  labels: {kubernetes.io/hostname: node-a, kubernetes.io/os: linux}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
  labels: {kubernetes.io/hostname: node-b, kubernetes.io/os: linux}
---
apiVersion: v1
kind: Node
metadata:
  name: node-c
  labels: {kubernetes.io/hostname: node-c, kubernetes.io/os: linux}
---
# Tainted and with no room, so that only a DaemonSet that tolerates everything counts it.
apiVersion: v1
kind: Node
metadata:
  name: node-down
  labels: {kubernetes.io/hostname: node-down, kubernetes.io/os: linux}
spec:
  taints:
    - {key: node.kubernetes.io/not-ready, effect: NoSchedule}
status:
  conditions:
    - {type: Ready, status: "False", reason: KubeletNotReady, lastTransitionTime: "2020-01-01T00:00:00Z"}
