# Two relays on PostgreSQL: one is active, and the other passes calls to it.
# Needs Kubernetes 1.30 or later. Set the image below, then:
#   kubectl create secret generic gate-relay --from-env-file=relay.env
#   kubectl create configmap gate-relay-policy --from-file=deploy/policy/policy.yaml
#   kubectl apply -f deploy/kubernetes.yaml
# Beside the usual settings, relay.env needs RELAY_DATABASE=postgres://... and
# RELAY_SEAL_KEY. kubectl keeps quotes as part of a value, so use none.
# To change the policy, with no rollout:
#   kubectl create configmap gate-relay-policy --from-file=deploy/policy/policy.yaml --dry-run=client -o yaml | kubectl apply -f -
# Each relay reloads it once the kubelet has updated the mount, which can take a minute or more.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gate-relay
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: gate-relay}
  template:
    metadata:
      labels: {app: gate-relay}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: gate-relay}
      volumes:
        - name: policy
          configMap: {name: gate-relay-policy}
      containers:
        - name: relay
          image: registry.example.com/gate-relay:1.0.0 # built from the Dockerfile
          envFrom:
            - secretRef: {name: gate-relay}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: RELAY_ADVERTISE_URL
              value: "http://$(POD_IP):8080" # on IPv6: http://[$(POD_IP)]:8080
            - name: RELAY_METRICS_LISTEN
              value: ":9090"
            - name: RELAY_POLICY
              value: /etc/gate-relay/policy.yaml
            - name: RELAY_POLICY_WATCH
              value: "true"
          volumeMounts:
            # The whole folder, because a subPath is never updated.
            - {name: policy, mountPath: /etc/gate-relay, readOnly: true}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until the Service has stopped sending calls here
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: gate-relay
spec:
  selector: {app: gate-relay}
  ports:
    - {name: http, port: 80, targetPort: http}
---
# Headless, so that Prometheus scrapes each pod, ready or not. See prometheus.yaml.
apiVersion: v1
kind: Service
metadata:
  name: gate-relay-metrics
  labels: {app: gate-relay}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: gate-relay}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gate-relay
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: gate-relay}
