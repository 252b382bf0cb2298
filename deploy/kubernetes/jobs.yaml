# job-patch.yaml has what these share.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: statekeep-init
spec:
  # This is only the template of the one job that makes the store. A Job here could run again with any apply.
  suspend: true
  schedule: "0 0 31 2 *"
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: job
              args: [init]
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: statekeep-gc
spec:
  schedule: "0 6 * * 0"
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: job
              args: [gc]
