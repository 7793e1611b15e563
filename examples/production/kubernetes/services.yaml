# For recommenders. A Service balances connections, not requests, so have them renew theirs every few minutes, or new
# pods will get little of their traffic.
apiVersion: v1
kind: Service
metadata:
  name: feedfit
spec:
  selector: {app.kubernetes.io/name: feedfit}
  ports:
    - {name: http, port: 8080, targetPort: api}
---
# For the ingress. This port serves nothing that takes a key.
apiVersion: v1
kind: Service
metadata:
  name: feedfit-public
spec:
  selector: {app.kubernetes.io/name: feedfit}
  ports:
    - {name: http, port: 8082, targetPort: public}
---
# For `kubectl port-forward service/feedfit-admin 8081`, and for Prometheus, which finds each pod by this name in DNS.
apiVersion: v1
kind: Service
metadata:
  name: feedfit-admin
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: feedfit}
  ports:
    - {name: http, port: 8081, targetPort: admin}
