apiVersion: batch/v1
kind: CronJob
metadata:
  name: each
spec:
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 21600 # a job that is stuck would keep the next from starting
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: statekeep
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: job
              image: statekeep
              envFrom:
                - configMapRef: {name: statekeep}
                - secretRef: {name: statekeep}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              resources:
                requests: {cpu: 250m, memory: 512Mi}
