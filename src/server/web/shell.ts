// The page around the frame of an app.

import { byId, fill } from './dom.ts';
import { opaqueFrame } from './shell/opaque.ts';
import { startBar } from './shell/waiting.ts';
import { applyTheme } from './theme.ts';

const name = location.pathname.split('/')[2] ?? '';
const frame = opaqueFrame(name, document.body.dataset.ticket ?? '');

applyTheme();
document.title = `${name} · runsdk`;
fill(byId('name'), `Your app ${name}`);
startBar({ name, id: document.body.dataset.ticket?.split('.')[0] ?? '' }, async () => {});
byId('app').append(frame);
