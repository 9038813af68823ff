import type { Message } from '../../bridge.ts';
import { parent } from '../../globals.ts';

/** Sends a message to the shell, and gives its first answer. More may follow on `port1` of `channel`. */
export function ask<T>(message: Message, channel?: MessageChannel): Promise<T> {
  const { port1, port2 } = channel ?? new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = ({ data }: MessageEvent<T>) => {
      if (!channel) port1.close();
      resolve(data);
    };
    parent.postMessage(message, '*', [port2]);
  });
}
