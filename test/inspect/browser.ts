import { chromium } from 'playwright-core';
import { systemProgram } from '../support/index.ts';

export const CHROMIUM = systemProgram('chromium');

export function launchBrowser() {
  return chromium.launch({ executablePath: CHROMIUM });
}
