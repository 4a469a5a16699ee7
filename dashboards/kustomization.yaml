# The dashboards as ConfigMaps, with the label that Grafana's sidecar looks for.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
generatorOptions:
  disableNameSuffixHash: true
  labels:
    grafana_dashboard: '1'
configMapGenerator:
- name: whystop-fleet
  files: [whystop-fleet.json]
- name: whystop-service
  files: [whystop-service.json]
