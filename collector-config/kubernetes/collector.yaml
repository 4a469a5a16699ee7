# Services send to http://whystop-collector.<namespace>:4318. kustomization.yaml says where traces go from here.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: whystop-collector
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: whystop-collector
  template:
    metadata:
      labels:
        app.kubernetes.io/name: whystop-collector
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named jaeger would set JAEGER_PORT and the like
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: whystop-collector
      containers:
        - name: collector
          image: otel/opentelemetry-collector-contrib:0.165.0
          args:
            - --config=/etc/whystop/collector.yaml
            - --config=/etc/whystop/replica.yaml
          envFrom:
            - configMapRef: {name: whystop-collector-settings}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: telemetry, containerPort: 8888}
            - {name: metrics, containerPort: 8889}
            - {name: health, containerPort: 13133}
          readinessProbe:
            httpGet: {path: /, port: health}
          livenessProbe:
            httpGet: {path: /, port: health}
            initialDelaySeconds: 30
            timeoutSeconds: 5
          # Long enough for senders to move to another replica (see replica.yaml), and for one more scrape.
          lifecycle:
            preStop:
              sleep: {seconds: 70}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1536Mi, ephemeral-storage: 4Gi} # above the memory limiter's 1024 MiB
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: configuration, mountPath: /etc/whystop, readOnly: true}
            - {name: data, mountPath: /var/lib/otelcol}
      volumes:
        - name: configuration
          configMap: {name: whystop-collector}
        - name: data
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: whystop-collector
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: whystop-collector
---
apiVersion: v1
kind: Service
metadata:
  name: whystop-collector
spec:
  selector:
    app.kubernetes.io/name: whystop-collector
  # Counts are right without it, but each replica that a process reaches keeps a copy of its series.
  sessionAffinity: ClientIP
  ports:
    - {name: otlp-grpc, port: 4317, targetPort: otlp-grpc, appProtocol: grpc}
    - {name: otlp-http, port: 4318, targetPort: otlp-http, appProtocol: http}
---
# A Service of its own, because a replica that is stopping must still be scraped.
apiVersion: v1
kind: Service
metadata:
  name: whystop-collector-metrics
  labels:
    app.kubernetes.io/name: whystop-collector-metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: whystop-collector
  ports:
    - {name: metrics, port: 8889, targetPort: metrics}
    - {name: telemetry, port: 8888, targetPort: telemetry}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: whystop-collector
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: whystop-collector-metrics
  # The two alerts on the Collector select these jobs by name.
  endpoints:
    - port: metrics
      interval: 15s
      honorLabels: true # `job` is the service, and `instance` the process
      relabelings:
        - {targetLabel: job, replacement: whystop}
    - port: telemetry
      interval: 15s
      relabelings:
        - {targetLabel: job, replacement: whystop-collector}
