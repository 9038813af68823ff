import { send } from '../api.ts';
import { type Child, h } from '../dom.ts';
import { action, field, nothing, section } from '../widgets.ts';

export function signInPage(): Child {
  const token = h('input', {
    type: 'password',
    required: true,
    autofocus: true,
    autocomplete: 'current-password',
  });
  const submit = action(async () => {
    await send('POST', 'session', { token: token.value.trim() });
    location.reload();
  });
  return section(
    'Sign in',
    h(
      'form',
      { submit },
      field('Token', token),
      h('div', 'buttons', h('button', 'primary', 'Sign in')),
    ),
    nothing([
      'Whoever runs this server makes one with ',
      h('code', {}, 'runsdk token create NAME --role approver'),
      '.',
    ]),
  );
}
