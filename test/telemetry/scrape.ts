/** The value of one series, named without its prefix. */
export async function metric(guard, series) {
  const start = `annotation_guard_${series} `;
  const { body } = await guard.probe('/metrics');
  const line = body.split('\n').find((each) => each.startsWith(start));
  return line && Number(line.slice(start.length));
}
