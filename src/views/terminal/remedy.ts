import type { Finding } from '../../sources/findings.ts';
import { foldCommands } from '../folding.ts';
import { toneOf, type Tone } from '../../sources/verdicts.ts';
import type { Remedy } from '../../tools/fixes.ts';
import { hanging, type Style, type Terminal } from './output.ts';

const STYLES: Record<Tone, Style> = { polluted: 'red', notable: 'yellow', kept: 'green' };

export function styleOf(finding: Finding): Style {
  return STYLES[toneOf(finding)];
}

const INDENT = '    ';

/** The advice, and under it what there is to paste. */
export function remedyLines(lead: string, { text, snippet, commands }: Remedy, terminal: Terminal): string[] {
  const blocks = [snippet, commands && foldCommands(commands, terminal.width - INDENT.length)];
  return [
    ...hanging(lead, text, terminal),
    ...blocks.flatMap((block) =>
      block ? ['', ...block.split('\n').map((line) => INDENT + terminal.paint('cyan', line))] : [],
    ),
  ];
}
