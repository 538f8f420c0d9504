# kubectl create secret generic firetower --from-literal=token="$(openssl rand -hex 32)"
# kubectl apply -k docker/kubernetes/base
resources: [server.yaml, replicas.yaml, workers.yaml]
images:
  - {name: firetower, newName: firetower, newTag: latest} # where you pushed it
patches:
  - {path: pod.yaml, target: {kind: Deployment}}
