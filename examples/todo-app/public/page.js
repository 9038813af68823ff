/* global document */

const form = document.querySelector('form');

function row({ id, text }) {
  const [item, label, done] = ['li', 'span', 'button'].map((tag) => document.createElement(tag));
  label.textContent = text;
  done.textContent = 'Done';
  done.onclick = () => show(`/api/todos/${id}`, { method: 'DELETE' });
  item.append(label, done);
  return item;
}

async function show(path, options) {
  const todos = await (await fetch(path, options)).json();
  document.querySelector('ul').replaceChildren(...todos.map(row));
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const body = JSON.stringify({ text: form.elements.text.value });
  form.reset();
  await show('/api/todos', { method: 'POST', body });
};

await show('/api/todos');
