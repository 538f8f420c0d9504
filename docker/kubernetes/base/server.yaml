# The one server that has the database.
apiVersion: apps/v1
kind: Deployment
metadata: {name: firetower}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: firetower}}
  template:
    metadata: {labels: {app: firetower}}
    spec:
      containers:
        - name: firetower
          args: [serve, --workers=0]
          startupProbe: {httpGet: {path: /readyz, port: 8080}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /readyz, port: 8080}}
          livenessProbe: {httpGet: {path: /healthz, port: 8080}}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {cpu: "2", memory: 3Gi}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: firetower}}
---
# SQLite needs a block device or a local disk, and not a network file system.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: firetower}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 50Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: firetower}
spec:
  selector: {app: firetower}
  ports:
    - {name: http, port: 8080}
