name: Patroni
# It keeps a Postgres cluster's leader lock and configuration under names such as "leader" and "config".
# It owns no other field, so it would look like a third party.
bareKeys:
  kinds: [ConfigMap, Endpoints, Pod]
  labels: [application=spilo, application=patroni]
  managers: [patroni*]
