// Finds what would be wrong in a script if it were reached. docs/check.md has the rules.

import ts from 'typescript';

import { Absence } from '../check/absence.ts';
import { checkArguments } from '../check/arguments.ts';
import { Guards } from '../check/guards.ts';
import type { Finding, Job } from '../check/job.ts';
import { Members } from '../check/members.ts';
import { Names } from '../check/names.ts';
import { Promises } from '../check/promises.ts';
import { type Problem, Subject } from '../check/subject.ts';

export { REHEARSAL } from '../check/rehearsal.ts';

/** As in runtime/check/answer.cc. */
const MAX_FINDINGS = 20;

/** Gives each problem once, in the order of the script. Throws if the script cannot be checked. */
export function check(job: Job): Finding[] {
  const subject = new Subject(job);
  const absence = new Absence(subject);
  const guards = new Guards(subject, absence);
  const names = new Names(subject, absence, guards);
  const members = new Members(subject, absence, guards);
  const promises = new Promises(subject);

  const found = new Map<string, Finding>();
  const report = (problem: Problem | undefined): void => {
    if (problem === undefined || found.has(problem.message) || guards.isRuledOut(problem.node))
      return;
    const message = problem.message.toWellFormed();
    found.set(problem.message, { offset: subject.offsetOf(problem.node), message });
  };
  const visit = (node: ts.Node): void => {
    if (found.size >= MAX_FINDINGS) return;
    report(names.check(node));
    report(names.checkRequire(node));
    report(members.check(node));
    checkArguments(subject, node).forEach(report);
    promises.check(node).forEach(report);
    // In the body of `with`, any name may be a property of its object.
    if (ts.isWithStatement(node)) visit(node.expression);
    else ts.forEachChild(node, visit);
  };
  visit(subject.body);
  return [...found.values()].sort((a, b) => a.offset - b.offset).slice(0, MAX_FINDINGS);
}
