# The same, with an NVIDIA GPU for each worker. Its image is the base's, with -cuda after the tag.
resources: [../base]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: firetower-worker}
      spec:
        strategy: # the old pod releases its GPU first, so an update needs no spare one
          rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
        template:
          metadata:
            labels: {firetower/image-variant: cuda}
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: firetower
                env:
                  - {name: FIRETOWER_DEVICE, value: "cuda:0"}
                resources:
                  limits: {nvidia.com/gpu: 1}
replacements:
  - source:
      kind: Deployment
      name: firetower-worker
      fieldPath: spec.template.metadata.labels.firetower/image-variant
    targets:
      - select: {kind: Deployment, name: firetower-worker}
        fieldPaths: ["spec.template.spec.containers.[name=firetower].image"]
        options: {delimiter: "-", index: 999} # an index past the end appends
