import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

// A folder may import from the rows above its own, and from nowhere else in src.
const layers = [
  ['text'],
  ['policy'],
  ['kube'],
  ['owners'],
  ['config'],
  ['state'],
  ['guard'],
  ['inspect'],
  ['admission', 'alerts', 'telemetry'],
  ['cli'],
];

const importDirection = layers.flatMap((row, depth) =>
  row.map((folder) => {
    const below = layers
      .slice(depth)
      .flat()
      .filter((other) => other !== folder);
    const patterns = [
      {
        regex: `^(\\.\\./)+(${[...below, 'test'].join('|')})/`,
        message: 'Imports point up the list of layers in eslint.config.js.',
      },
    ];
    if (folder === 'policy') patterns.push({ regex: '^(node:|rxjs)', message: 'Policy does no I/O.' });
    return { files: [`src/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
  }),
);

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    files: ['src/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
      complexity: ['error', 18],
      'max-depth': ['error', 3],
      'max-lines': ['error', 260],
    },
  },
  importDirection,
);
