apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: feedfit
spec:
  # Add ingressClassName if the cluster has no default.
  tls:
    - {hosts: [feedfit.example.com], secretName: feedfit-tls}
  rules:
    - host: feedfit.example.com
      http:
        paths:
          - path: /report
            pathType: Exact
            backend: &public {service: {name: feedfit-public, port: {name: http}}}
          - {path: /cmcd, pathType: Exact, backend: *public}
