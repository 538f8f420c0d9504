# Send predictions to this service, and all else to the server's.
apiVersion: apps/v1
kind: Deployment
metadata: {name: firetower-predict}
spec:
  selector: {matchLabels: {app: firetower-predict}}
  template:
    metadata: {labels: {app: firetower-predict}}
    spec:
      containers:
        - name: firetower
          args: [serve, "--upstream=http://firetower:8080"]
          startupProbe: {httpGet: {path: /readyz, port: 8080}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /readyz, port: 8080}}
          livenessProbe: {httpGet: {path: /healthz, port: 8080}}
          lifecycle: {preStop: {sleep: {seconds: 5}}} # until the service has let go of it
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
      volumes:
        - {name: data, emptyDir: {}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: firetower-predict}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: firetower-predict}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
---
apiVersion: v1
kind: Service
metadata: {name: firetower-predict}
spec:
  selector: {app: firetower-predict}
  ports:
    - {name: http, port: 8080}
