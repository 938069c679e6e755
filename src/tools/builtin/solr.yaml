name: the Solr operator
owns:
  references: [solr.apache.org]
reactions:
  workloads: { annotations: keeps, template.annotations: restarts }
  default: { annotations: keeps, template.annotations: keeps }
