replicas: 1
# The tag decides what the simulated pods do: see test/cluster/stages.yaml.
tag: v1
startAfter: 0s
config: {}
# With a tag here, the chart has a test.
testTag: ""
