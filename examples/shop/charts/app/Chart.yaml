apiVersion: v2
name: app
version: 1.0.0
description: A Deployment with a Service and a generated password.
