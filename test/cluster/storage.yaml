# stages.yaml plays the provisioner.
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: immediate
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: sim/disk
allowVolumeExpansion: true
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: late
provisioner: sim/disk
volumeBindingMode: WaitForFirstConsumer
