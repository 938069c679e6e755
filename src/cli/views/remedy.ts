import type { Finding } from '../../inspect/findings.ts';
import { foldCommands } from '../../inspect/folding.ts';
import { toneOf, type Tone } from '../../inspect/verdicts.ts';
import type { Remedy } from '../../owners/owner.ts';
import { hanging, type Style, type Terminal } from '../terminal.ts';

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
