# kubectl apply --server-side --namespace monitoring --kustomize collector-config
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
# Add what your operator selects by, such as `release: kube-prometheus-stack`.
- pairs:
    app.kubernetes.io/part-of: whystop
resources:
- kubernetes/collector.yaml
- kubernetes/prometheusrule.yaml
- kubernetes/alertmanagerconfig.yaml
- ../dashboards
configMapGenerator:
# Where traces go: Jaeger's or Tempo's OTLP/gRPC port. docs/collector.md has the rest.
- name: whystop-collector-settings
  literals: [JAEGER_HOST=jaeger-collector, JAEGER_OTLP_PORT=4317, LISTEN_HOST=0.0.0.0]
- name: whystop-collector
  files:
  - collector.yaml
  - overlays/logs-otlp.yaml
  - overlays/push.yaml
  - overlays/replica.yaml
  - overlays/sampling.yaml
