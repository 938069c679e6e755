export function percentile(values, share) {
  return values.toSorted((one, other) => one - other)[
    Math.min(values.length - 1, Math.floor(values.length * share))
  ];
}

export const median = (values) => percentile(values, 0.5);

export function printTable(title, header, rows) {
  const cell = (value) =>
    typeof value === 'number'
      ? value.toFixed(value >= 100 || Number.isInteger(value) ? 0 : 2)
      : (value ?? '');
  const lines = [header, ...rows].map((row) => header.map((_name, column) => cell(row[column])));
  const widths = header.map((_name, column) => Math.max(...lines.map((line) => line[column].length)));
  console.log(`\n${title}`);
  for (const line of lines)
    console.log(
      line
        .map((text, column) => (column ? text.padStart(widths[column]) : text.padEnd(widths[column])))
        .join('  '),
    );
}
