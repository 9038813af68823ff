import type { Message } from '../../bridge.ts';

// A page may have a variable of its own with this name.
const shell = window.parent;

/** Sends a message to the shell, and gives its first answer. More may follow on `port1` of `channel`. */
export function ask<T>(message: Message, channel?: MessageChannel): Promise<T> {
  const { port1, port2 } = channel ?? new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = ({ data }: MessageEvent<T>) => {
      if (!channel) port1.close();
      resolve(data);
    };
    shell.postMessage(message, '*', [port2]);
  });
}
