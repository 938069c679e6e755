import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { loadAll } from 'js-yaml';

/** What the folder holds of one program, or undefined. Go clients name their field manager after the binary. */
export function assetsOf({ id, program }) {
  const [binary, version, crds] = [program, 'VERSION', 'crds'].map((name) =>
    resolve(process.env.OPERATOR_ASSETS, id, name),
  );
  if (!existsSync(binary) || !existsSync(version)) return undefined;
  return {
    binary,
    version: readFileSync(version, 'utf8').trim(),
    crds: () =>
      (existsSync(crds) ? readdirSync(crds) : [])
        .flatMap((file) => loadAll(readFileSync(join(crds, file), 'utf8')))
        .filter(Boolean),
  };
}
