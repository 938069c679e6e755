/** Chooses a proxy by Go's rules. npm's libraries follow curl's, which differ on CIDRs, subdomains and loopback. */
import { BlockList, isIP } from 'node:net';
import { UserError } from '../errors.ts';

export interface Proxy {
  readonly url: URL;
  /** The variable or the kubeconfig's field that names it. */
  readonly setting: string;
}

export interface Address {
  readonly host: string;
  readonly port: number;
}

const SCHEMES = /^(https?|socks(4a?|5h?)?):$/;
const PORTS: Record<string, number> = { 'http:': 80, 'https:': 443 };
const SOCKS_PORT = 1080;
const LOOPBACK = ['127.0.0.0/8', '::1'];
const OWN_CLUSTER = /^kubernetes(\.default(\.svc(\..*)?)?)?$/;

export function addressOf({ hostname, port, protocol }: URL): Address {
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (PORTS[protocol] ?? SOCKS_PORT)) };
}

export function proxyFor(
  server: string,
  proxyUrl: string | undefined,
  environment: NodeJS.ProcessEnv,
): Proxy | undefined {
  if (proxyUrl) return parseProxy(proxyUrl, 'proxy-url');
  const name = server.startsWith('https:') ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const variable = environment[name] ? name : name.toLowerCase();
  const value = environment[variable];
  if (!value || isDirect(server, environment)) return undefined;
  return parseProxy(value.includes('://') ? value : `http://${value}`, variable);
}

/** The text may hold a password, so the error does not repeat it. */
function parseProxy(text: string, setting: string): Proxy {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  // After a slash in the password, the login would be taken for the address.
  const isLoginCut = url && `${url.pathname}${url.search}${url.hash}`.includes('@');
  if (url?.hostname && SCHEMES.test(url.protocol) && !isLoginCut) return { url, setting };
  throw new UserError(
    `${setting} is not the URL of a proxy. Write http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT.`,
  );
}

function isDirect(server: string, environment: NodeJS.ProcessEnv): boolean {
  const address = addressOf(new URL(server));
  // Go exempts this name only when it is written in lower case.
  if (address.host === 'localhost' && server.includes('localhost')) return true;
  // Unlike in kubectl: a pod's proxy is there for alerts, and must not come between the guard and its own cluster.
  const ownCluster = environment.KUBERNETES_SERVICE_HOST?.toLowerCase();
  if (ownCluster && (OWN_CLUSTER.test(address.host) || covers(ownCluster, address))) return true;
  const listed = (environment.NO_PROXY || environment.no_proxy || '').toLowerCase().split(',');
  return [...LOOPBACK, ...listed].some((entry) => covers(entry.trim(), address));
}

/** An entry is `*`, a CIDR range, or an address or a domain with an optional port. */
function covers(entry: string, { host, port }: Address): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInRange(host, network, Number(bits));

  const [, bracketed, plain, onlyPort] = /^(?:\[(.+)\]|([^:]+)):(\d*)$/.exec(entry) ?? [];
  const name = bracketed ?? plain ?? entry;
  if (!name || (onlyPort && Number(onlyPort) !== port)) return false;
  if (isIP(host)) return isInRange(host, name);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

function isInRange(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const [family, width] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (version === 0 || version !== isIP(host) || (bits ?? 0) > width) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? width, family);
  return range.check(host, family);
}

/** For an error, so without the password. */
export function describeProxy({ url, setting }: Proxy): string {
  return `the proxy ${url.protocol}//${url.host} (from ${setting})`;
}
