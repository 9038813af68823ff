// For --import: keeps a program that listens on every address to this machine.

import { _createServerHandle, Server } from 'node:net';

const { listen } = Server.prototype;
Server.prototype.listen = function (port, ...rest) {
  const callbacks = rest.filter((one) => typeof one === 'function');
  // With a host it would bind only later, and programs ask for their port at once.
  const handle = _createServerHandle('127.0.0.1', Number(port), 4);
  return listen.call(this, handle, ...callbacks);
};
