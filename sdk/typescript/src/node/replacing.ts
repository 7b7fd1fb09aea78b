/** Whether an artifact may replace what is there. This logic does no I/O. */

export interface Local {
  /** As in `Facts`. What is neither a file nor a link has none. */
  digest?: string;
  mode: number;
  /** Whether it was made or changed after the task began. */
  isTouched: boolean;
}

/** What the gateway says of an artifact. */
export interface Facts {
  named: boolean;
  changed: boolean;
  source: string | null;
  /** The SHA-256 of the file, or of the link's target, as it was uploaded. */
  uploaded: string | null;
  /** The same for the versions that earlier tasks of the session offered. */
  earlier: string[];
}

const OF_A_PLAIN_TAR = { named: true, changed: true, source: null, uploaded: null, earlier: [] };

export const parseFacts = (comment = "{}"): Facts => ({
  ...OF_A_PLAIN_TAR,
  ...JSON.parse(comment),
});

export function mayWrite(facts: Facts, cameFromHere: boolean, local?: Local): boolean {
  if (!local) return !cameFromHere; // to delete a file is to edit it
  if (!local.digest || !facts.changed) return false;
  if (facts.earlier.includes(local.digest)) return true;
  if (cameFromHere || (facts.uploaded && !facts.source)) {
    return local.digest === facts.uploaded;
  }
  // It was kept out of the upload, unless it is new, or is an earlier artifact that was edited.
  return facts.named && !local.isTouched && !facts.earlier.length;
}

/** A file that is replaced gains no reader, and keeps a mode that it was given meanwhile. */
export function modeOver(local: Local, mode: number): number {
  return local.isTouched ? local.mode : mode & (local.mode | ((local.mode >> 2) & 0o111) | 0o700);
}
