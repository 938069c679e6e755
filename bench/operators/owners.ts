/**
 * How each real owner is started, and asked for an instance named "db". `id` is its folder.
 * `workload` is the StatefulSet that the writers go for. `scale` and `upgrade` are patches of the resource of the kind
 * `kind`, and `upgraded` is a part of the new image's name.
 *
 * Those that set `hasNoEntry` show how the product does with an operator that it does not know, so give them no entry.
 * `placeOf` gives the path at which the resource can declare a key that the operator undoes, and `commit` puts a
 * deployer's patches in its source.
 */
import { etcd } from './programs/etcd.ts';
import { flux } from './programs/flux.ts';
import { mongoDb, xtraDb } from './programs/percona.ts';
import { prometheus } from './programs/prometheus.ts';
import { rabbitMq } from './programs/rabbitmq.ts';
import { thanos } from './programs/thanos.ts';
import { zalando } from './programs/zalando.ts';

export const OWNERS = [zalando, prometheus, xtraDb, mongoDb, flux, rabbitMq, thanos, etcd];
