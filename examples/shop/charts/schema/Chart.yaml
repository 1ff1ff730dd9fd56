apiVersion: v2
name: schema
version: 1.0.0
description: A migration that runs as a hook, and a test of it.
