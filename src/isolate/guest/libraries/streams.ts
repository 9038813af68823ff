import * as streams from 'web-streams-polyfill';

import { showFields } from './bytes/show.ts';
import { name } from './web/show.ts';

export * from 'web-streams-polyfill';

/** The fields of the package's streams that the console shows. */
interface Hidden {
  _state: string;
  _readableStreamController: unknown;
  _backpressure: boolean;
  _ownerReadableStream: unknown;
  _ownerWritableStream: unknown;
  _readRequests: { length: number };
}

const hidden = (stream: object): Hidden => stream as Hidden;

name({ ...streams });
showFields(streams.ReadableStream, (stream) => ({
  locked: stream.locked,
  state: hidden(stream)._state,
  supportsBYOB:
    hidden(stream)._readableStreamController instanceof streams.ReadableByteStreamController,
}));
showFields(streams.WritableStream, (stream) => ({
  locked: stream.locked,
  state: hidden(stream)._state,
}));
showFields(streams.TransformStream, (stream) => ({
  readable: stream.readable,
  writable: stream.writable,
  backpressure: hidden(stream)._backpressure,
}));
showFields(streams.ReadableStreamDefaultReader, (reader) => ({
  stream: hidden(reader)._ownerReadableStream,
  readRequests: hidden(reader)._readRequests.length,
  close: reader.closed,
}));
showFields(streams.WritableStreamDefaultWriter, (writer) => ({
  stream: hidden(writer)._ownerWritableStream,
  close: writer.closed,
  ready: writer.ready,
  desiredSize: hidden(writer)._ownerWritableStream && writer.desiredSize,
}));
for (const type of [streams.ByteLengthQueuingStrategy, streams.CountQueuingStrategy])
  showFields<{ highWaterMark: number }>(type, ({ highWaterMark }) => ({ highWaterMark }));

export function exercise(): void {
  const source = streams.ReadableStream.from([1]).pipeThrough(new streams.TransformStream());
  void source.pipeTo(new streams.WritableStream());
}
