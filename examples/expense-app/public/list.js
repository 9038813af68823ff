/* global confirm, document */

import { api, money, say } from '/api.js';

const { day, category } = document.forms[0].elements;
day.value = new Date().toLocaleDateString('sv');
category.value = localStorage.getItem('category') ?? 'Food';
category.addEventListener('change', () => localStorage.setItem('category', category.value));

function onClick(button, question, work) {
  button.addEventListener('click', async () => {
    if (!confirm(question)) return;
    button.disabled = true;
    try {
      await work();
      await show();
    } catch (error) {
      say(error.message);
      button.disabled = false;
    }
  });
}

function rowOf({ id, day, payee, category, cents, payment, hasReceipt }) {
  const row = document.querySelector('template').content.cloneNode(true);
  const part = (selector) => row.querySelector(selector);
  part('b').textContent = payee;
  part('small').textContent = [day, category, payment && 'paid'].filter(Boolean).join(' · ');
  part('.amount').textContent = money(cents);
  if (hasReceipt) part('img').src = `/api/expenses/${id}/receipt`;
  else part('img').remove();
  onClick(part('.delete'), `Delete the expense for ${payee}?`, () =>
    api('DELETE', `expenses/${id}`),
  );
  onClick(part('.pay'), `Pay ${money(cents)} to ${payee}?`, async () => {
    say(`Paying ${payee}…`);
    const { payment } = await api('POST', `expenses/${id}/payment`);
    say(`Paid ${payee}, with payment ${payment}.`);
  });
  if (payment) part('.pay').remove();
  return row;
}

async function show() {
  const expenses = await api('GET', 'expenses');
  document.querySelector('#expenses').replaceChildren(...expenses.map(rowOf));
  if (expenses.length === 0) say('There are no expenses yet.');
}

show().catch((error) => say(error.message));
