# What the server, the replicas and the workers share.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # its variables would begin with FIRETOWER_, as settings do
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: firetower
          image: firetower
          imagePullPolicy: IfNotPresent
          env:
            - name: FIRETOWER_TOKEN
              valueFrom: {secretKeyRef: {name: firetower, key: token}}
            - name: FIRETOWER_PREDICT_TOKEN
              valueFrom: {secretKeyRef: {name: firetower, key: predict-token, optional: true}}
            - name: FIRETOWER_OPERATOR_TOKEN
              valueFrom: {secretKeyRef: {name: firetower, key: operator-token, optional: true}}
          volumeMounts:
            - {name: data, mountPath: /data}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
