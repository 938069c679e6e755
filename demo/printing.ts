const WIDTH = 100;

export function heading(text) {
  console.log(`\n${text}`);
}

/** Indents a line under its heading, and wraps it between words. */
export function say(text) {
  let line = '  ';
  for (const word of text.split(' ')) {
    if (line.length + 1 + word.length > WIDTH) {
      console.log(line);
      line = '    ';
    }
    line += ` ${word}`;
  }
  console.log(line);
}
