apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: feedfit
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: feedfit}
  minReplicas: 3
  maxReplicas: 32
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: feedfit
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: feedfit}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
