# Two replicas on your own Postgres, bucket and key. docs/reference/install.md says what to fill in.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: statekeep
resources: [namespace.yaml, server.yaml, jobs.yaml]
patches:
  - {path: job-patch.yaml, target: {kind: CronJob}}
images:
  - {name: statekeep, newName: registry.example.com/statekeep, newTag: v1}
configMapGenerator:
  - name: statekeep
    literals:
      - STATEKEEP_PUBLIC_URL=https://state.example.com
      - STATEKEEP_BLOBS=s3://example-state?region=eu-west-1
      - STATEKEEP_KEY=awskms://alias/statekeep?region=eu-west-1
      - STATEKEEP_BACKUP_TO=s3://example-backups/statekeep/?region=eu-west-1
      - STATEKEEP_BACKUP_KEEP_DAILY=14
      - STATEKEEP_BACKUP_KEEP_MONTHLY=12
      - STATEKEEP_METRICS_LISTEN=:9642
      - STATEKEEP_NO_INIT=true
