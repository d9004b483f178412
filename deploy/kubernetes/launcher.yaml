# The launcher, and the namespace in which its jobs run. It needs a worker's token in the Secret `launcher`.
# Whoever can make Jobs in a namespace can read its Secrets, so jobs have one of their own.
apiVersion: v1
kind: Namespace
metadata:
  name: weft
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: Namespace
metadata:
  name: weft-jobs
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: launcher, namespace: weft}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: launcher, namespace: weft-jobs}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, list, watch, delete]}
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: launcher, namespace: weft-jobs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: launcher}
subjects:
  - {kind: ServiceAccount, name: launcher, namespace: weft}
---
# Only for discovering pools. With declared pools, leave this and its binding out.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: weft-launcher}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: weft-launcher}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: weft-launcher}
subjects:
  - {kind: ServiceAccount, name: launcher, namespace: weft}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: launcher, namespace: weft}
data:
  pools.yml: |
    namespace: weft-jobs
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: launcher, namespace: weft}
spec:
  # Two launchers of one name would take each other's jobs for orphans.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: weft-launcher}
  template:
    metadata:
      labels: {app: weft-launcher}
    spec:
      serviceAccountName: launcher
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: launcher
          image: weft:0.1.0
          args: [worker, --engine=kubernetes, --pools=/etc/weft/pools.yml, --log-format=json]
          env:
            - {name: WEFT_URL, value: "http://server.weft"}
            - {name: WEFT_WORKER_IMAGE, value: "weft:0.1.0"}
            - name: WEFT_TOKEN
              valueFrom:
                secretKeyRef: {name: launcher, key: token}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pools, mountPath: /etc/weft}
      volumes:
        - name: pools
          configMap: {name: launcher}
