// The messages from a page with an opaque origin to the shell around it. Each comes with a port, on
// which the shell answers. A target is a path of the app with its query, such as "/api/todos?done=1".

/** An HTTP request, which the shell passes on to the app. */
export interface Question {
  method: string;
  target: string;
  headers: [string, string][];
  body: ArrayBuffer;
}

export type Answer =
  | { status: number; statusText: string; headers: [string, string][]; body: ArrayBuffer }
  | { error: string };

/** What the frame shows at a target. */
export interface Page {
  target: string;
  content: Blob;
}

export type StorageName = 'localStorage' | 'sessionStorage';

export type StorageContent = Record<StorageName, Map<string, string>>;

/** New values by their keys. A value of null removes its key. */
export interface StorageChanges {
  name: StorageName;
  entries: [string, string | null][];
}

/** The answer to `open`. After it, StorageChanges go both ways on the same port. */
export interface Opening {
  /** It is missing if the browser refuses the shell its storage. The page's is then refused too. */
  storage?: StorageContent;
  /** The page that the one before has left with `hold`, if it is for this target. */
  held?: Blob;
}

export type Message =
  | Question
  /** The frame has arrived at this target. */
  | { open: string }
  /** The frame is about to go to a page that it has fetched already, such as the answer to a form. */
  | { hold: Page }
  /** A download. The answer says whether the frame may go back, if it has left its page for it. */
  | { save: Blob; name: string; hasLeftPage: boolean };
