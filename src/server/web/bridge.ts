// What goes between the page of an app and the shell around it. The answer comes on a port.

export interface Question {
  method: string;
  /** A path, with its query. */
  target: string;
  headers: [string, string][];
  body: ArrayBuffer;
}

export type Answer =
  { status: number; headers: [string, string][]; body: ArrayBuffer } | { error: string };
