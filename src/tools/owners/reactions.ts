/** The rows that most owners share. */
import type { Reactions } from './owner.ts';

export const KEEPS: Reactions = { annotations: 'keeps', 'template.annotations': 'keeps' };
export const DROPS: Reactions = { annotations: 'drops', 'template.annotations': 'drops' };
export const STRIPS: Reactions = { annotations: 'strips', 'template.annotations': 'restarts' };
export const DROPS_FROM_TEMPLATE: Reactions = { annotations: 'keeps', 'template.annotations': 'drops' };
export const STRIPS_FROM_TEMPLATE: Reactions = { annotations: 'keeps', 'template.annotations': 'restarts' };
