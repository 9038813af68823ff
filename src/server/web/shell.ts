// The page around the frame of an app.

import { byId, fill, h } from './dom.ts';
import { followFrame } from './shell/address.ts';
import { explainFallback, explainLeaving } from './shell/frame_notice.ts';
import { passReportsOn } from './shell/log.ts';
import { opaqueFrame } from './shell/opaque/frame.ts';
import { ownFrame, renewPass } from './shell/own_origin.ts';
import { startBar } from './shell/waiting.ts';
import { applyTheme } from './theme.ts';

const name = location.pathname.split('/')[2] ?? '';

async function openFrame() {
  const frame =
    (await ownFrame(name, explainFallback)) ??
    opaqueFrame(name, document.body.dataset.ticket ?? '');
  followFrame(frame, name);
  explainLeaving(frame);
  frame.focus();
}

applyTheme();
document.title = `${name} · runsdk`;
fill(byId('name'), h('span', {}, 'Your app '), name);
const app = { name, id: document.body.dataset.appId ?? '' };
startBar(app, renewPass);
passReportsOn(app);
void openFrame();
