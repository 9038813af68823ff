// The page around the frame of an app.

import { byId, fill } from './dom.ts';
import { opaqueFrame } from './shell/opaque.ts';
import { applyTheme } from './theme.ts';

const name = location.pathname.split('/')[2] ?? '';
const frame = opaqueFrame(name, document.body.dataset.ticket ?? '');

applyTheme();
document.title = `${name} · runsdk`;
fill(byId('name'), `Your app ${name}`);
document.body.append(frame);
