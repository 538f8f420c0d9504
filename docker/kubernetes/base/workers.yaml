apiVersion: apps/v1
kind: Deployment
metadata: {name: firetower-worker}
spec:
  replicas: 1
  selector: {matchLabels: {app: firetower-worker}}
  template:
    metadata: {labels: {app: firetower-worker}}
    spec:
      containers:
        - name: firetower
          args: [worker, "--server=http://firetower:8080"]
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "4", memory: 8Gi}
      volumes:
        - {name: data, emptyDir: {}}
