apiVersion: v2
name: app
version: 1.0.0
description: One Deployment and a ConfigMap, with an optional test.
