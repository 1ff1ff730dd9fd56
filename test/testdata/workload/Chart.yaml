apiVersion: v2
name: workload
version: 1.0.0
description: One workload of any kind, and any further objects.
