/* global document, getComputedStyle */

import { api, money, say } from '/api.js';

function draw(totals) {
  const canvas = document.querySelector('canvas');
  const labels = totals.map(({ category, cents }) => `${category} ${money(cents)}`);
  canvas.ariaLabel = labels.join(', ');
  const pen = canvas.getContext('2d');
  pen.font = '36px system-ui, sans-serif';
  for (const [index, { cents }] of totals.entries()) {
    pen.fillStyle = getComputedStyle(canvas).color;
    pen.fillText(labels[index], 0, index * 120 + 40);
    pen.fillStyle = '#3572e0';
    pen.fillRect(0, index * 120 + 55, (cents / totals[0].cents) * canvas.width, 40);
  }
  say(`In all: ${money(totals.reduce((sum, { cents }) => sum + cents, 0))}`);
}

api('GET', 'totals').then(draw, (error) => say(error.message));
