// What sandbox/engine.cc calls. This module is loaded when the snapshot is built.

import { bootCodec } from './codec.ts';
import { installGlobals } from './globals.ts';
import { setKit } from './library.ts';
import { PROFILES } from './profiles.ts';
import { startRehearsals } from './rehearsals.ts';
import { kit } from './turn.ts';

export { exerciseLibraries, optimize, warmUp } from './rehearsals.ts';
export { formatStack } from './stack.ts';
export { importDynamically, receive, refuse, tellPlace } from './turn.ts';

/** Once, in the zygote. Gives whether its tasks run scripts. */
export function boot(profile: string): boolean {
  setKit(kit);
  installGlobals();
  bootCodec();
  PROFILES[profile]?.prepareZygote?.();
  return !startRehearsals(profile);
}
