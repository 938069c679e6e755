import { Minimatch } from 'minimatch';

export type Matcher = (text: string) => boolean;

// minimatch stops `*` at a slash. A key is one string, so its slash becomes a character that keys cannot hold.
const SLASH = '\u0001';
// minimatch gives "." and ".." the meaning that they have in paths, unless something stands before them.
const PAD = '_';
const OPTIONS = { nonegate: true, nocomment: true, noext: true, nobrace: true, noglobstar: true, dot: true };
/** The wildcards for one character. They cost far more than a star. */
export const SINGLE = /[?[]/;
const ONE_CHARACTER = /\[[^\]]+\]|[^]/g;
const STAR_OUTSIDE_CLASS = /\*(?![^[]*\])/;

/**
 * A pattern without braces. With several stars minimatch backtracks, and each star multiplies the time by
 * the key's length. So it sees one star at most, and what lies between stars is found from left to right.
 */
export function compileGlob(source: string): Matcher {
  const [first = '', ...rest] = source.split(STAR_OUTSIDE_CLASS);
  const last = rest.pop();
  const ends = viaMinimatch(last === undefined ? first : `${first}*${last}`);
  const middles = rest.map((piece) => ({ find: finder(piece), width: widthOf(piece) }));
  const [firstWidth, lastWidth] = [widthOf(first), widthOf(last ?? '')];

  return (text) => {
    if (!ends(text)) return false;
    const end = text.length - lastWidth;
    let at = firstWidth;
    for (const { find, width } of middles) {
      const found = find(text, at);
      at = found + width;
      if (found < 0 || at > end) return false;
    }
    return true;
  };
}

/** Finds the first place, from an index on, where a piece without stars fits. */
function finder(piece: string): (text: string, from: number) => number {
  if (!SINGLE.test(piece)) return (text, from) => text.indexOf(piece, from);
  const [fits, width] = [viaMinimatch(piece), widthOf(piece)];
  return (text, from) => {
    for (let at = from; at + width <= text.length; at++) if (fits(text.slice(at, at + width))) return at;
    return -1;
  };
}

function widthOf(piece: string): number {
  return piece.match(ONE_CHARACTER)?.length ?? 0;
}

function viaMinimatch(source: string): Matcher {
  const fixed = source.split(/[*?[\]]/);
  const [head = '', tail = ''] = [fixed[0], fixed.at(-1)];
  const isPlain = fixed.length === 2 && !SINGLE.test(source);
  let glob: Minimatch | undefined;
  return (text) => {
    // The fixed ends rule out nearly every key, so most patterns of the catalogue are never compiled.
    if (!text.startsWith(head) || !text.endsWith(tail)) return false;
    if (isPlain) return text.length >= head.length + tail.length;
    glob ??= new Minimatch(asSegment(source), OPTIONS);
    return glob.match(asSegment(text));
  };
}

function asSegment(text: string): string {
  return PAD + text.replaceAll('/', SLASH);
}
