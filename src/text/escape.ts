// Controls, line separators and the marks that reorder text on a screen.
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
// Most text is plain ASCII, and this finds the rest much faster.
const NOT_PLAIN = /[^\n -~]+/g;

function spellOut(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** One line that cannot move the cursor or change the terminal. */
export function printable(text: string): string {
  return /[^ -~]/.test(text) ? text.replace(UNPRINTABLE, spellOut) : text;
}

export function printableLines(text: string): string {
  return text.replace(NOT_PLAIN, printable);
}

/** JSON that parses to the same value, and is safe on a terminal. */
export function printableJson(value: unknown, indent?: number): string {
  return printableLines(JSON.stringify(value, null, indent));
}

export function shellWord(text: string): string {
  if (/^[\w@%+=:,./-]+$/.test(text)) return text;
  return `'${printable(text).replaceAll("'", `'\\''`)}'`;
}

/** The value of an authorization header, for USER:PASSWORD. */
export function basicAuth(login: string): string {
  return `Basic ${Buffer.from(login).toString('base64')}`;
}
