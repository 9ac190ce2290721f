# vLLM under vramtrace, with its traces on a volume that outlives the pod. The image is that of
# ../docker/Dockerfile. After a crash, `kubectl describe pod -l app=vllm` shows the report as the
# container's last message.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vramtrace
spec:
  # A block device: NFS and FUSE may get the end of a trace late.
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vllm
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: vllm}
  template:
    metadata:
      labels: {app: vllm}
    spec:
      # Otherwise a service named vllm would set VLLM_PORT, which vLLM takes for its own.
      enableServiceLinks: false
      containers:
        - name: vllm
          image: registry.example.com/vllm-traced
          command: [vramtrace, run, --, vllm, serve, MODEL]
          env:
            - {name: VRAMTRACE_DIR, value: /traces}
            # One run for each pod, and in it one attempt for each restart.
            - name: VRAMTRACE_RUN
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          resources:
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: traces, mountPath: /traces}
      volumes:
        - name: traces
          persistentVolumeClaim: {claimName: vramtrace}
