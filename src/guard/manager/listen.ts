import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import type { Logger } from 'pino';
import { messageOf, UserError } from '../../errors.ts';

export interface Address {
  /** Absent for every address of the machine. */
  readonly host?: string;
  readonly port: number;
}

export async function listen(
  server: Server,
  name: 'probes' | 'webhook',
  address: Address,
  log: Logger,
): Promise<void> {
  try {
    await once(server.listen(address), 'listening');
  } catch (error) {
    throw new UserError(`cannot serve the ${name}: ${messageOf(error)}. Choose another address.`);
  }
  const { port } = server.address() as AddressInfo;
  log.info({ event: 'listening', server: name, port }, `Serving the ${name} on port ${port}.`);
}
