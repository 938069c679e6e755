import { bundlePath } from './bundle.ts';
import { startControlPlane } from './control-plane.ts';

/** Test processes inherit the environment, and find the bundle and the control plane in it. */
export default async function setUp() {
  bundlePath();
  if (process.env.GUARD_TEST_PLANE) return undefined;
  const plane = await startControlPlane();
  process.env.GUARD_TEST_PLANE = JSON.stringify(plane);
  return () => plane.stop();
}
