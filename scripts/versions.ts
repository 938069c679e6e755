/** package.json is the one source of the version. These files repeat it. */
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { VERSION } from '../src/commands/common/version.ts';

const FILES = ['README.md', 'manifests/base/deployment.yaml', 'manifests/chart/Chart.yaml'];
// An image's tag, the tarball's name, and the chart's two fields.
const MENTION =
  /(?<=annotation-guard[:-]|\$IMAGE:|^(?:version|appVersion): )\d+\.\d+\.\d+(?:-[a-z]+\.\d+)?/gm;

/** By their paths. */
export function versionedFiles(): [string, string][] {
  return FILES.map((name) => fileURLToPath(new URL(`../${name}`, import.meta.url))).map((path) => [
    path,
    readFileSync(path, 'utf8').replace(MENTION, VERSION),
  ]);
}
