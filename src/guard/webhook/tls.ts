import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import { messageOf, UserError } from '../../errors.ts';
import { MEBIBYTE, readText } from '../../files.ts';

export interface TlsFiles {
  readonly cert: string;
  readonly key: string;
  readonly clientCa?: string;
}

export interface Tls {
  readonly cert: string;
  readonly key: string;
  readonly ca?: string;
}

/** Reads the files, and checks them unless they hold what is `inUse`. */
export async function readTls(files: TlsFiles, inUse?: Tls): Promise<Tls> {
  const read = (file: string): Promise<string> => readText(file, MEBIBYTE, 'Give a file in PEM.');
  const [cert, key] = [await read(files.cert), await read(files.key)];
  const ca = files.clientCa && (await read(files.clientCa));
  if (inUse && isDeepStrictEqual({ cert, key, ca }, inUse)) return inUse;

  // A TLS context alone accepts an empty file, a key of another type than the certificate's, and any text as a CA.
  const certificate = parsePem(files.cert, () => new X509Certificate(cert));
  if (!certificate.checkPrivateKey(parsePem(files.key, () => createPrivateKey(key))))
    throw new UserError(`${files.key} is not the key of ${files.cert}. Give the webhook a matching pair.`);
  if (inUse && cert !== inUse.cert && Date.parse(certificate.validTo) < Date.now())
    throw new UserError(`the new ${files.cert} expired on ${certificate.validTo}. Renew it.`);
  if (files.clientCa) parsePem(files.clientCa, () => new X509Certificate(ca ?? ''));
  parsePem(files.cert, () => createSecureContext({ cert, key, ca }));
  return { cert, key, ca };
}

function parsePem<Parsed>(file: string, parse: () => Parsed): Parsed {
  try {
    return parse();
  } catch (error) {
    throw new UserError(
      `cannot use ${file} for the webhook: ${messageOf(error)}. --tls-cert and --tls-client-ca take a certificate in PEM, and --tls-key a private key in PEM with no passphrase.`,
    );
  }
}
