name: sequence
version: 0.1.0
usage: deploy many releases in order, skip what has not changed, and wait for rollouts
description: |-
  Converges a cluster on a file of ordered release groups. It upgrades exactly when something
  changed, shows what and why, and waits until each release is rolled out.
platformCommand:
  - command: ${HELM_PLUGIN_DIR}/bin/helm-sequence
  - os: windows
    command: ${HELM_PLUGIN_DIR}\bin\helm-sequence.exe
platformHooks:
  install:
    - command: sh
      args: ["${HELM_PLUGIN_DIR}/install-binary.sh"]
  update:
    - command: sh
      args: ["${HELM_PLUGIN_DIR}/install-binary.sh", "--update"]
