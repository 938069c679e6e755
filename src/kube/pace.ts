// Shorter steps delay no other namespace by much, and ordinary work stays below it.
const LONG_STEP = 20;

/**
 * Starts timing one namespace's work. The result says how long that namespace must then rest, so that the others
 * get two thirds of the time. It counts CPU time, since a busy node is no fault of the namespace.
 */
export function startStep(): () => number {
  const before = process.cpuUsage();
  return () => {
    const { user, system } = process.cpuUsage(before);
    const took = (user + system) / 1000;
    return took > LONG_STEP ? 2 * took : 0;
  };
}
