# Reads the volume of vllm.yaml once its pod is gone. It needs no GPU.
#
#   kubectl create -f report.yaml
#   kubectl wait --for condition=complete --timeout 10m job/vramtrace-report
#   kubectl logs job/vramtrace-report
apiVersion: batch/v1
kind: Job
metadata:
  name: vramtrace-report
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: report
          image: registry.example.com/vllm-traced
          command: [vramtrace, report, --verbose, /traces]
          volumeMounts:
            - {name: traces, mountPath: /traces, readOnly: true}
      volumes:
        - name: traces
          persistentVolumeClaim: {claimName: vramtrace}
