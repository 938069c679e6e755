import { UserError } from '../../errors.ts';
import { MEBIBYTE, tooLarge } from '../../files.ts';

export const FILE_BYTES = 128 * MEBIBYTE;
export const SMALLER_FILES =
  'Save one kind or one namespace in each file. For "kubectl cluster-info dump", use --output-directory.';

/** Ends the command, where other errors only cost their file. */
export class PastLimit extends UserError {
  constructor(label: string, excess: string) {
    super(
      `${label} holds more than ${excess}, which is the limit. Unpack any archive, and name only the folders that matter.`,
    );
  }
}

export interface SavedFile {
  /** For messages. It ends with the file's path. */
  readonly label: string;
  readonly text: string;
}

/** An archive inside a folder or another archive. It may hold anything, so it is only read when it is named. */
export interface InnerArchive {
  readonly archive: string;
}

/** What a folder or an archive holds. An error stands for a file that cannot be read. */
export type Member = SavedFile | InnerArchive | UserError;

export function isHidden(name: string): boolean {
  return name.startsWith('.') && name !== '.' && name !== '..';
}

export function mayHoldObjects(name: string): boolean {
  return /\.(ya?ml|json)$/i.test(name);
}

export function isArchiveName(name: string): boolean {
  return /\.(tar|tar\.gz|tgz|zip)$/i.test(name);
}

export function sizeRefusal(label: string, size: number): UserError | undefined {
  return size > FILE_BYTES ? tooLarge(label, FILE_BYTES, SMALLER_FILES) : undefined;
}
