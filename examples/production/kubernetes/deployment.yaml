apiVersion: apps/v1
kind: Deployment
metadata:
  name: feedfit
spec:
  # The autoscaler owns the number of replicas.
  selector:
    matchLabels: &labels {app.kubernetes.io/name: feedfit}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  minReadySeconds: 5 # The ingress learns of a new pod before an old one is stopped.
  template:
    metadata:
      labels: *labels
    spec:
      terminationGracePeriodSeconds: 60 # shutdown-delay, up to 30 s to finish requests and logs, and time to save
      automountServiceAccountToken: false
      enableServiceLinks: false # They would be variables that begin FEEDFIT_.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - &spread
          topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *labels}
        - {<<: *spread, topologyKey: topology.kubernetes.io/zone}
      containers:
        - name: feedfit
          image: feedfit
          ports:
            - {name: api, containerPort: 8080}
            - {name: admin, containerPort: 8081}
            - {name: public, containerPort: 8082}
          env:
            - {name: FEEDFIT_CONFIG, value: /etc/feedfit/feedfit.yaml}
            - {name: FEEDFIT_API_KEY_FILE, value: /run/keys/api-key}
            - {name: FEEDFIT_ADMIN_KEY_FILE, value: /run/keys/admin-key}
            - {name: FEEDFIT_METRICS_KEY_FILE, value: /run/keys/metrics-key}
            - {name: FEEDFIT_VALKEY_PASSWORD_FILE, value: /run/keys/valkey-password}
            - name: FEEDFIT_MAX_MEMORY
              valueFrom: {resourceFieldRef: {resource: limits.memory}}
            - name: GOMAXPROCS # Go reads a CPU limit, but not a request.
              valueFrom: {resourceFieldRef: {resource: requests.cpu}}
          resources: # A CPU limit would pause plans in mid-request.
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 2Gi}
          # A new pod must have reached Valkey, so a rollout with a wrong address stalls, and the old pods stay.
          startupProbe:
            httpGet: {path: "/readyz?tickets", port: api}
            periodSeconds: 2
            failureThreshold: 150
          # These two ignore Valkey, since plans go on without it.
          readinessProbe:
            httpGet: {path: /readyz, port: api}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: api}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: files, mountPath: /etc/feedfit, readOnly: true}
            - {name: keys, mountPath: /run/keys, readOnly: true}
            - {name: tmp, mountPath: /tmp} # An export is spooled here.
      volumes:
        - {name: files, configMap: {name: feedfit}}
        - {name: keys, secret: {secretName: feedfit, defaultMode: 288}} # 0440
        - {name: tmp, emptyDir: {}}
