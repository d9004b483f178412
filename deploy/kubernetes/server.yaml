# Two servers. They need a Postgres and an S3 bucket, named in the Secret `weft`; docs/operations.md has the steps.
apiVersion: v1
kind: Namespace
metadata:
  name: weft
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: server, namespace: weft}
spec:
  replicas: 2
  selector:
    matchLabels: {app: weft-server}
  template:
    metadata:
      labels: {app: weft-server}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: weft:0.1.0
          args: [server, --log-format=json]
          envFrom:
            - secretRef: {name: weft}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: mirrors, mountPath: /var/lib/weft}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: mirrors, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: server, namespace: weft}
spec:
  selector: {app: weft-server}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: server, namespace: weft}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: weft-server}
