/**
 * How each real owner is started, and asked for an instance named "db". `id` is its id in src/tools/owners, and its folder.
 * `workload` is the StatefulSet that the writers go for. `scale` and `upgrade` are patches of the resource of the kind
 * `kind`, and `upgraded` is a part of the new image's name.
 */
import { flux } from './programs/flux.ts';
import { mongoDb, xtraDb } from './programs/percona.ts';
import { prometheus } from './programs/prometheus.ts';
import { rabbitMq } from './programs/rabbitmq.ts';
import { zalando } from './programs/zalando.ts';

export const OWNERS = [zalando, prometheus, xtraDb, mongoDb, flux, rabbitMq];
