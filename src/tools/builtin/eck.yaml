name: ECK
owns:
  references: [elasticsearch.k8s.elastic.co]
  labels: [elasticsearch.k8s.elastic.co/cluster-name]
reactions:
  workloads: { annotations: keeps, template.annotations: drops }
