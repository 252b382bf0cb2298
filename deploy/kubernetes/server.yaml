apiVersion: apps/v1
kind: Deployment
metadata:
  name: statekeep
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: statekeep}
  template:
    metadata:
      labels: {app.kubernetes.io/name: statekeep}
    spec:
      serviceAccountName: statekeep
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      # The pause before the stop, and the 25 seconds that the server takes at most to stop.
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: statekeep}
      containers:
        - name: statekeep
          args: [serve]
          image: statekeep
          envFrom:
            - configMapRef: {name: statekeep}
            - secretRef: {name: statekeep}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          ports:
            - {name: http, containerPort: 8642}
            - {name: metrics, containerPort: 9642}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 4Gi} # above --max-state-memory
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 6
          lifecycle:
            # Requests keep coming until every proxy has heard of the stop.
            preStop:
              sleep: {seconds: 5}
          # A backup passes through here, and a drill restores the whole store here.
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: statekeep
spec:
  selector: {app.kubernetes.io/name: statekeep}
  ports:
    - {name: http, port: 8642, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: statekeep
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: statekeep}
