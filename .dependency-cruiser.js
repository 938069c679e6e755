// A folder may import from the rows above its own, and from nowhere else in src.
const layers = [
  ['text'],
  ['objects'],
  ['tools'],
  ['policy'],
  ['diagnosis'],
  ['kube'],
  ['config'],
  ['state'],
  ['guard/outcomes'],
  ['guard/tagging', 'guard/journal'],
  ['guard/controller'],
  ['guard/webhook'],
  ['guard/export', 'guard/reporting'],
  ['guard/manager'],
  ['sources'],
  ['views'],
  ['commands'],
];

const importDirection = layers.flatMap((row, depth) =>
  row.map((folder) => ({
    name: 'imports-point-up',
    from: { path: `^src/${folder}/` },
    to: { path: `^src/(${layers.slice(depth).flat().join('|')})/`, pathNot: `^src/${folder}/` },
  })),
);

const rules = [
  { name: 'no-circles', from: {}, to: { circular: true } },
  ...importDirection,
  { name: 'source-stands-alone', from: { path: '^src/' }, to: { path: '^(test|scripts|bench|storm|demo)/' } },
  {
    name: 'no-io',
    from: { path: '^src/(text|objects|tools|policy|diagnosis)/' },
    to: { path: '^(node:)?(fs|net|tls|https?|http2|child_process|timers)\\b|/(rxjs|pino)/|^src/files' },
  },
];

export default {
  forbidden: rules.map((rule) => ({ ...rule, severity: 'error' })),
  // Imports of types count too.
  options: { tsPreCompilationDeps: true, doNotFollow: { path: 'node_modules' } },
};
