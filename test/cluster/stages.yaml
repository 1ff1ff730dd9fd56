# What a simulated pod does follows from its first container's image tag:
#   crash…    restarts every second, in CrashLoopBackOff
#   flaky…    does so twice, and is then ready
#   nopull…   stays in ImagePullBackOff
#   unready…  runs, and is never ready
#   fail…     exits with 1, if it is a pod that does not restart
#   other     is ready; a pod that does not restart then succeeds
# The annotations sim/start-after and sim/run-for, such as 4s, delay its start and its exit.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: node-registers
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: .status.capacity, operator: DoesNotExist}
  next:
    statusTemplate: |
      {{ $room := "{cpu: 500, memory: 2Ti, ephemeral-storage: 100Ti, pods: 5000}" }}
      capacity: {{ $room }}
      allocatable: {{ $room }}
      addresses:
        - {type: InternalIP, address: 127.0.0.1}
      conditions:
        - {type: Ready, status: "True", reason: KubeletReady, lastTransitionTime: "{{ Now }}", lastHeartbeatTime: "{{ Now }}"}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-advances
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - key: >-
          .status.startTime == null or
          ((.spec.containers[0].image | test(":(crash|flaky)")) and .status.containerStatuses[0].ready != true)
        operator: In
        values: ["true"]
  delay:
    durationMilliseconds: 0
    durationFrom:
      expressionFrom: 'if .status.startTime then "1s" else .metadata.annotations["sim/start-after"] end'
  next:
    statusTemplate: |
      {{ $image := (index .spec.containers 0).image }}
      {{ $restarts := 0 }}
      {{ range .status.containerStatuses }}{{ $restarts = add1 (toString .restartCount) }}{{ end }}
      {{ $pulled := not (contains ":nopull" $image) }}
      {{ $crashed := and (gt $restarts 0) (or (contains ":crash" $image) (lt $restarts 2)) }}
      {{ $ready := or (not (regexMatch ":(crash|flaky|nopull|unready)" $image)) (and (gt $restarts 0) (not $crashed)) }}
      phase: {{ if $pulled }}Running{{ else }}Pending{{ end }}
      {{ if not .status.startTime }}startTime: "{{ Now }}"{{ end }}
      conditions:
        {{ range list "ContainersReady" "Ready" }}
        - {type: {{ . }}, status: "{{ title (toString $ready) }}", lastTransitionTime: "{{ Now }}"}
        {{ end }}
      containerStatuses:
        {{ range .spec.containers }}
        - name: "{{ .name }}"
          image: "{{ .image }}"
          ready: {{ $ready }}
          restartCount: {{ $restarts }}
          {{ if gt $restarts 0 }}
          lastState: {terminated: {reason: Error, exitCode: 1, finishedAt: "{{ Now }}"}}
          {{ end }}
          state:
            {{ if not $pulled }}
            waiting: {reason: ImagePullBackOff, message: "Back-off pulling image {{ .image }}: not found"}
            {{ else if $crashed }}
            waiting: {reason: CrashLoopBackOff}
            {{ else }}
            running: {startedAt: "{{ Now }}"}
            {{ end }}
        {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-finishes
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: '.spec.restartPolicy != "Always" and .status.containerStatuses[0].ready == true', operator: In, values: ["true"]}
  delay:
    durationMilliseconds: 0
    durationFrom: {expressionFrom: '.metadata.annotations["sim/run-for"]'}
  next:
    statusTemplate: |
      {{ $fails := contains ":fail" (index .spec.containers 0).image }}
      phase: {{ if $fails }}Failed{{ else }}Succeeded{{ end }}
      conditions:
        {{ range list "ContainersReady" "Ready" }}
        - {type: {{ . }}, status: "False", lastTransitionTime: "{{ Now }}"}
        {{ end }}
      containerStatuses:
        {{ range .spec.containers }}
        - name: "{{ .name }}"
          image: "{{ .image }}"
          ready: false
          restartCount: 0
          state:
            terminated:
              {{ if $fails }}{reason: Error, exitCode: 1{{ else }}{reason: Completed, exitCode: 0{{ end }}, finishedAt: "{{ Now }}"}
        {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata:
  name: pod-leaves
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
  next:
    delete: true
