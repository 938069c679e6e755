/** Prints the Krew manifest of a release: krew-manifest.ts TARBALL REPOSITORY_URL */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { stringify } from 'yaml';
import manifest from '../package.json' with { type: 'json' };

const [tarball, repository] = process.argv.slice(2);
const { name, version, description, engines } = manifest;

const spec = {
  version: `v${version}`,
  homepage: repository,
  shortDescription: 'Find annotations that make operators restart pods',
  description: `${description}.\nThe plugin finds such annotations and their fixes, and operates the controller.\n`,
  caveats: `This plugin needs Node.js ${engines.node} on your PATH. For completion:
  plugin=$(command -v kubectl-annotation_guard)
  ln -s "$plugin" "$(dirname "$plugin")/kubectl_complete-annotation_guard"
`,
  platforms: [
    {
      selector: { matchExpressions: [{ key: 'os', operator: 'In', values: ['darwin', 'linux'] }] },
      uri: `${repository}/releases/download/v${version}/${basename(tarball)}`,
      sha256: createHash('sha256').update(readFileSync(tarball)).digest('hex'),
      files: [
        { from: 'package/dist/*', to: '.' },
        { from: 'package/LICENSE', to: '.' },
      ],
      bin: 'annotation-guard.js',
    },
  ],
};
process.stdout.write(
  stringify({
    apiVersion: 'krew.googlecontainertools.github.com/v1alpha2',
    kind: 'Plugin',
    metadata: { name },
    spec,
  }),
);
