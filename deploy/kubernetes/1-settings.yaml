# The Secret `laya` holds DATABASE_URL, REDIS_URL, LAYA_SECRET_KEY and LAYA_METRICS_KEY. See docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: laya
data:
  LAYA_ALLOWED_HOSTS: laya.example.com
  LAYA_ANONYMOUS: none
  LAYA_LOG_FORMAT: json
  LAYA_REVISION: 55cf4c4ebb4ebe31b2550e8bdf3bd21b99753851
  LAYA_SHUTDOWN_DELAY: "10" # for the ingress to drop the pod
  LAYA_TLS_PROXIES: 10.244.0.0/16 # replace with the addresses of your ingress controller's pods
---
# The model cache. The job fills it, and every replica reads it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: laya-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
