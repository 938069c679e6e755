import { waitFor } from '../test/support/index.ts';
import { spawnWatch } from '../test/watch/process.ts';

/** Runs `annotation-guard watch` as a person would, and resolves once its watches are synced. */
export async function startWatch(ns) {
  const watch = await spawnWatch(['-n', ns.name, '--kinds', 'sts'], {
    KUBECONFIG: ns.plane.kubeconfig,
    COLUMNS: '97',
  });
  return {
    sees: (text) => waitFor(() => watch.stdout.includes(text)),
    get stdout() {
      return watch.stdout;
    },
    /** Presses Ctrl-C, and prints the summary up to its first command. */
    async finish() {
      const code = await watch.interrupt();
      const lines = watch.stdout
        .slice(watch.stdout.indexOf('Watched '))
        .replace(/(\n +annotation-guard fix[^]*?)\n\n[^]*/, '$1')
        .replace(/ A\sconflict\sshows[^]*/, '')
        .split('\n');
      for (const line of lines.filter(Boolean)) console.log(`   ${line}`);
      return code;
    },
  };
}
