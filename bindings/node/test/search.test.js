import assert from 'node:assert/strict';
import { test } from 'node:test';

import { hostFunction } from 'runsdk';

import { open } from './support.js';

/** A description, and queries that must find it first. */
const CASES = [
  ['Führt eine Überweisung aus', 'uberweisung', 'ÜBERWEISUNG', 'U\u0308berweisung', 'ueberweisung'],
  ['Ändert die Straße', 'strasse', 'STRASSE', 'STRAẞE'],
  ['Zeigt die Kreditkartenabrechnung', 'abrechnung'],
  ['Crée «l’échéancier» du client', 'echeancier'],
  ['Wyślij przesyłkę do Łodzi', 'lodzi', 'przesylke'],
  ['İptal edilen ısmarlama', 'iptal', 'ISMARLAMA'],
  ['Ακύρωση λογαριασμός', 'ακυρωση', 'ΛΟΓΑΡΙΑΣΜΟΣ'],
  ['Возвращает список Заказов', 'заказов', 'ЗАКАЗЫ'],
  ['查询客户的订单状态', '订单', '我想查询订单', '单'],
  ['为客户办理退款', '退款', '怎么给客户退款'],
  ['注文をキャンセルします', '注文キャンセル', 'ｷｬﾝｾﾙ', 'きゃんせる'],
  ['請求書をPDFで送信する', '請求書の送信', 'ｐｄｆ'],
  ['배송을 조회합니다', '배송', '배송조회'],
  ['ตรวจสอบยอดเงินคงเหลือ', 'ยอดเงิน'],
  ['يعرض الفَاتُورة', 'فاتورة'],
  ['भुगतान वापस करें', 'भुगतान'],
];

test('search finds words whatever their case, accents or script', (t) => {
  const functions = Object.fromEntries(
    CASES.map(([description], i) => [`f${i}`, hostFunction({ description, run() {} })]),
  );
  const runtime = open(t, { functions: { ...functions, bank: { prüfeÜberziehung() {} } } });
  const first = (query) => /\/\*\* (.*) \*\//.exec(runtime.search(query, { limit: 1 }))?.[1];
  for (const [description, ...queries] of CASES) {
    for (const query of queries) assert.equal(first(query), description, query);
  }
  assert.match(runtime.search('uberziehung'), /prüfeÜberziehung/);
  assert.match(runtime.search('天气'), /No function fits/);
});
