import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { argv } from 'node:process';
import { build, transform } from 'esbuild';
import { tsImport } from 'tsx/esm/api';

// The tests pass a folder of their own.
const outdir = argv[2] ?? 'dist';
if (outdir === 'dist') rmSync(outdir, { recursive: true, force: true });

// KubeConfig imports all of client-node's generated models, which do nothing when loaded. Saying so drops them.
const withoutUnusedModels = {
  name: 'without-unused-models',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\.?\/(models\/|V\w+\.js$)/ }, ({ path, resolveDir }) =>
      /client-node.dist.gen/.test(resolveDir)
        ? { path: join(resolveDir, path), sideEffects: false }
        : undefined,
    ),
};

// src/kube handles requests, proxies and oidc itself, and the log has no worker. These would load at every start.
const withoutUnusedClients = {
  name: 'without-unused-clients',
  setup({ onResolve, onLoad }) {
    onResolve(
      { filter: /^(hpagent|socks-proxy-agent|openid-client|node-fetch|thread-stream)$/ },
      ({ path, resolveDir }) =>
        /client-node.dist|pino.lib/.test(resolveDir) ? { path, namespace: 'unused' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
  },
};

// src/kube reads a kubeconfig itself, and hands it to KubeConfig as JSON.
const withoutSecondYamlParser = {
  name: 'without-second-yaml-parser',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^js-yaml$/ }, ({ path, resolveDir }) =>
      /client-node.dist/.test(resolveDir) ? { path, namespace: 'json' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'json' }, () => ({ contents: 'export default { load: JSON.parse };' }));
  },
};

// The report's page holds its script as text.
const browserScripts = {
  name: 'browser-scripts',
  setup: ({ onLoad }) =>
    onLoad({ filter: /browser.\w+\.ts$/ }, async ({ path, suffix }) => {
      if (suffix !== '?browser') return undefined;
      const options = { loader: 'ts', format: 'iife', target: 'es2022' };
      return { contents: (await transform(readFileSync(path, 'utf8'), options)).code, loader: 'text' };
    }),
};

// The built-in tools are checked here, so that the program starts with plain data.
const withBuiltInTools = {
  name: 'with-built-in-tools',
  setup: ({ onLoad }) =>
    onLoad({ filter: /src.config.built-in-tools\.ts$/ }, async () => {
      const { BUILT_IN_ENTRIES } = await tsImport('./src/config/built-in-tools.ts', import.meta.url);
      // V8 reads JSON faster than the same data as code.
      return {
        contents: `export const BUILT_IN_ENTRIES = JSON.parse(${JSON.stringify(JSON.stringify(BUILT_IN_ENTRIES))});`,
      };
    }),
};

const { metafile } = await build({
  entryPoints: { 'annotation-guard': 'src/commands/main.ts' },
  outdir,
  bundle: true,
  splitting: true,
  minify: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  alias: {
    // Node would pick the CommonJS build, from which nothing unused can be dropped.
    rxjs: './node_modules/rxjs/dist/esm/index.js',
  },
  plugins: [
    withoutUnusedModels,
    withoutUnusedClients,
    withoutSecondYamlParser,
    browserScripts,
    withBuiltInTools,
  ],
  legalComments: 'none',
  metafile: true,
  // The CommonJS packages in the bundle load Node's own modules with require().
  banner: { js: "import{createRequire as __r}from'node:module';const require=__r(import.meta.url);" },
});

// The image holds dist alone, with no package.json above it.
writeFileSync(`${outdir}/package.json`, '{ "type": "module" }\n');

const bundledPackages = new Set(
  Object.keys(metafile.inputs).flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []),
);
const notices = [...bundledPackages].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(`${folder}/${file}`, 'utf8'));
  return [`== ${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
});
writeFileSync(`${outdir}/THIRD-PARTY-LICENSES.txt`, notices.join('\n\n'));
