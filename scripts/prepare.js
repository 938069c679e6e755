// Builds the package, also in the clone that npm makes of a Git URL. It runs before any dependency may be there.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { env, execPath, exit, stderr } from 'node:process';

// npm passes --global on to the install that it runs in that clone. So the clone gets no dependencies, and without
// --install-links the global package becomes a link to a folder that npm then deletes.
if (env._PACOTE_NO_PREPARE_ && env.npm_config_global && !env.npm_config_install_links) {
  stderr.write('npm cannot install this package globally from a Git URL unless you add --install-links.\n');
  exit(1);
}
if (!existsSync('node_modules')) {
  const flags = [
    '--no-global',
    '--location=project',
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
  ];
  execFileSync(execPath, [env.npm_execpath, 'ci', ...flags], { stdio: 'inherit' });
}
await import('../build.js');
