name: sequence
version: 0.1.0
usage: deploy many releases in order, skip what has not changed, and wait for rollouts
description: |-
  Converges a cluster on a file of ordered release groups. It upgrades exactly when something
  changed, shows what and why, and waits until each release is rolled out.
platformCommand:
  - command: ${HELM_PLUGIN_DIR}/bin/helm-sequence
  # Before 3.18, Helm takes only an entry that names the system.
  - os: linux
    command: ${HELM_PLUGIN_DIR}/bin/helm-sequence
  - os: darwin
    command: ${HELM_PLUGIN_DIR}/bin/helm-sequence
  - os: windows
    command: ${HELM_PLUGIN_DIR}\bin\helm-sequence.exe
# Not platformHooks, which Helm refuses before 3.18.
hooks:
  install: sh "$HELM_PLUGIN_DIR/install-binary.sh"
  update: sh "$HELM_PLUGIN_DIR/install-binary.sh" --update
