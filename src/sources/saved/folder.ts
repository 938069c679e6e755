import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { cannotRead, decode } from '../../files.ts';
import { isArchiveName, isHidden, mayHoldObjects, sizeRefusal, type Member } from './member.ts';

/** The files under a folder. The calls block, since a backup has a file for each object, and each wait adds up. */
export function* folderMembers(folder: string, visited = new Set<string>()): Generator<Member> {
  let names: string[];
  try {
    // Links can form a circle.
    const real = realpathSync.native(folder);
    names = visited.has(real) ? [] : readdirSync(folder);
    visited.add(real);
  } catch (error) {
    yield cannotRead(folder, error);
    return;
  }
  for (const name of names.filter((each) => !isHidden(each)).sort()) {
    yield* membersAt(join(folder, name), visited);
  }
}

function membersAt(path: string, visited: Set<string>): Iterable<Member> {
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) return folderMembers(path, visited);
    if (isArchiveName(path)) return [{ archive: path }];
    if (!stats.isFile() || !mayHoldObjects(path)) return [];
    return [sizeRefusal(path, stats.size) ?? { label: path, text: decode(readFileSync(path)) }];
  } catch (error) {
    // A link that leads nowhere is no loss if it stood for a log.
    const dangling = (error as NodeJS.ErrnoException).code === 'ENOENT';
    return dangling && !mayHoldObjects(path) ? [] : [cannotRead(path, error)];
  }
}
