const SHELL_WORD = /(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^ '"\\])+/g;
// Up to the next comma or opening brace that is outside a string.
const JSON_PIECE = /(?:"(?:\\.|[^"\\])*"|[^",{])*(?:[,{]|$)/g;
const CONTINUATION = ' \\';

/** The same shell commands in shorter lines. Only a single word or JSON string can still exceed `width`. */
export function foldCommands(commands: string, width: number): string {
  return commands
    .split('\n')
    .flatMap((line) => (line.length <= width ? line : foldLine(line, width - CONTINUATION.length)))
    .join('\n');
}

function foldLine(line: string, width: number): string[] {
  const indent = line.slice(0, line.length - line.trimStart().length);
  const lines: string[] = [];
  let current = '';
  for (const [first = '', ...rest] of breakableWords(line)) {
    const whole = first + rest.join('');
    if (current === '') current = indent + first;
    else if (whole === '}' || `${current} ${whole}`.length <= width) current += ` ${first}`;
    else {
      lines.push(current + CONTINUATION);
      current = `${indent}  ${first}`;
    }
    for (const piece of rest) {
      if ((current + piece).length <= width) current += piece;
      else {
        lines.push(current);
        current = `${indent}    ${piece}`;
      }
    }
  }
  return [...lines, current];
}

/** Each word as pieces between which a line may end without a backslash, since JSON ignores the break. */
function breakableWords(line: string): string[][] {
  const words = [...line.matchAll(SHELL_WORD)].map(([word]) => word);
  // A flag reads best beside its value.
  const takesValue = (index: number): boolean =>
    /^(-[a-z]|--kubeconfig|--context|--key|--field)$/.test(words[index] ?? '') &&
    /^[^-]|^-$/.test(words[index + 1] ?? '');
  return words.flatMap((word, index) => {
    if (takesValue(index)) return [];
    if (!takesValue(index - 1)) return [[word]];
    const flag = words[index - 1];
    const isPatch = flag === '-p' && isQuotedJson(word);
    const [first, ...rest] = isPatch ? (word.match(JSON_PIECE) ?? []).filter(Boolean) : [word];
    return [[`${flag} ${first}`, ...rest]];
  });
}

function isQuotedJson(word: string): boolean {
  return /^'[[{][^']*';?$/.test(word.replaceAll(`'\\''`, ''));
}
