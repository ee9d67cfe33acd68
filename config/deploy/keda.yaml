# Scales the Deployment that runs `python manage.py worker normal --concurrency=3`.
# Copy it for each queue. Give the pods a terminationGracePeriodSeconds of 60.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker-normal
spec:
  scaleTargetRef:
    name: worker-normal
  minReplicaCount: 1
  maxReplicaCount: 10
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 120
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Every web server reports the same figure, so take the maximum and not the sum.
        query: max(leveling_workers_wanted{queue="normal"})
        # Worker processes in one pod: replicas = wanted / threshold, rounded up.
        threshold: "3"
        # With no figure, keep the pods as they are.
        ignoreNullValues: "false"
