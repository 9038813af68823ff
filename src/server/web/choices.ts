// The buttons of a request.

import { ask, type Request } from './api.ts';
import { hasDiff } from './call.ts';
import { fill, h } from './dom.ts';
import {
  answerForm,
  canEdit,
  denyForm,
  editForm,
  type Form,
  grantForm,
  resultForm,
} from './forms.ts';
import { action, button, notify } from './widgets.ts';

interface Choice {
  label: string;
  key?: string;
  action: string;
  form?: (request: Request) => Form;
  /** The label of the button that sends the form. */
  confirm?: string;
}

const DENY: Choice = { label: 'Deny', key: 'd', action: 'deny', form: denyForm };
const APPROVE: Choice = { label: 'Approve', key: 'a', action: 'approve' };
const EDIT: Choice = {
  label: 'Edit',
  key: 'e',
  action: 'approve',
  form: editForm,
  confirm: 'Approve as edited',
};
const GRANT: Choice = {
  label: 'Grant',
  key: 'g',
  action: 'approve',
  form: grantForm,
  confirm: 'Approve and grant',
};

function choicesFor(request: Request): Choice[] {
  switch (request.kind) {
    case 'auth':
      return [{ label: 'I have logged in', key: 'a', action: 'authenticated' }, DENY];
    case 'question':
      return [{ label: 'Answer', key: 'a', action: 'answer', form: answerForm }, DENY];
    case 'unknown_outcome':
      return [
        { label: 'It happened', action: 'succeeded', form: resultForm, confirm: 'Go on as done' },
        { label: 'It did not: try again', action: 'retry' },
        { ...DENY, label: 'Fail it' },
      ];
    default:
      if (request.plan) return [{ ...APPROVE, label: 'Approve the plan' }, DENY];
      return [
        APPROVE,
        DENY,
        ...(canEdit(request) ? [EDIT] : []),
        ...(hasDiff(request) ? [] : [GRANT]),
      ];
  }
}

const DONE: Record<string, string> = { approve: 'Approved.', deny: 'Denied.' };

export function choicesView(request: Request, decided: () => Promise<void>): HTMLElement {
  const view = h('div', 'choices');
  const decide = async (one: Choice, rest = {}): Promise<void> => {
    try {
      await ask('POST', `requests/${request.id}/decision`, { action: one.action, ...rest });
      notify(DONE[one.action] ?? 'Sent.');
    } finally {
      // Someone else may have been first.
      await decided();
    }
  };
  const close = (): void => {
    fill(view, buttons);
    view.closest('article')?.focus();
  };
  const open = (one: Choice, form: Form): void => {
    const submit = h(
      'button',
      one.action === 'deny' ? 'danger' : 'primary',
      one.confirm ?? one.label,
    );
    fill(
      view,
      h(
        'form',
        { submit: action(() => decide(one, form.read())) },
        form.fields,
        h('div', 'buttons', submit, button('Cancel', close, '', 'Escape')),
      ),
    );
    view.querySelector<HTMLElement>('input, textarea, select')?.focus();
  };
  const buttons = h(
    'div',
    'buttons',
    choicesFor(request).map((one) =>
      button(
        one.label,
        () => (one.form ? open(one, one.form(request)) : decide(one)),
        one.key === 'a' ? 'primary' : '',
        one.key,
      ),
    ),
  );
  view.append(buttons);
  return view;
}
