// node-postgres: untyped text parameters, and results parsed by the type OID of each column.
const { deepStrictEqual: same, rejects } = require('node:assert');
const { once } = require('node:events');
const { readFileSync } = require('node:fs');
const { Client, Query } = require('pg');

const first = {
  id: 1, flag: true, small: 7, big: '9007199254740993', ratio: 1.5, score: 0.1, price: '1234567.80',
  name: "Zoë's", code: 'A-1', born: new Date('2024-02-29'), opens: '13:14:15',
  seen: new Date('2024-02-29T13:14:15.123Z'), paid: new Date('2024-02-29T11:14:15Z'),
  span: { days: 1, hours: 2, minutes: 3, seconds: 4 }, bytes: Buffer.from([0, 255, 16]),
  uid: 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', doc: { k: [1, null] }, nums: [1, null, 3], tags: ['a b', 'c'],
};

async function item(db, id) {
  const [row] = (await db.query('SELECT * FROM acc_items WHERE id = $1', [id])).rows;
  return { ...row, span: { ...row.span } };
}

const checks = {
  async 'every type'(db) {
    same(await item(db, 1), first);
  },
  async 'every type as a parameter'(db) {
    const values = Object.values({ ...first, id: 4, span: 'P1DT2H3M4S' });
    const result = await db.query(`INSERT INTO acc_items VALUES (${values.map((_, n) => `$${n + 1}`)})`, values);
    same([result.command, result.rowCount], ['INSERT', 1]);
    same(await item(db, 4), { ...first, id: 4 });
  },
  async 'named statement'(db) {
    const query = { name: 'names', text: 'SELECT name FROM acc_items WHERE id = ANY($1) ORDER BY id', rowMode: 'array' };
    same((await db.query(query, [[2, 3]])).rows, [[''], ['nulls']]);
    same((await db.query(query, [[]])).rows, []);
  },
  async 'RETURNING and upsert'(db) {
    const sql = 'INSERT INTO acc_notes VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET note = excluded.note RETURNING *';
    for (const note of ['old', 'new']) same((await db.query(sql, [1, note])).rows, [{ id: 1, note }]);
  },
  async 'several statements, and none'(db) {
    same((await db.query('SELECT 1 AS a; SELECT n FROM acc_totals')).map((r) => r.rows), [[{ a: 1 }], [{ n: '3' }]]);
    same((await db.query('-- ping')).command, null);
  },
  async 'error fields'(db) {
    await rejects(db.query('SELECT nope FROM acc_items WHERE id = $1', [1]), { severity: 'ERROR', code: '42703', position: '8' });
    await rejects(db.query('SELECT * FROM acc_items WHERE id = $1', ['one']), { code: '22P02' });
    await rejects(db.query('INSERT INTO acc_items (id) VALUES ($1)', [9]), { code: '23502', column: 'name' });
    same(await item(db, 1), first);
  },
  async 'continuous query as row events'(db) {
    const reader = new Client();
    await reader.connect();
    try {
      const changes = reader.query(new Query('SELECT id FROM acc_notes EMIT CHANGES')).on('error', () => {});
      const after = async (sql, event) => (await Promise.all([once(changes, event), db.query(sql)]))[0][0];
      same(await after('INSERT INTO acc_notes VALUES (1)', 'row'), { op: '+', id: 1 });
      same(await after('INSERT INTO acc_notes VALUES (2)', 'row'), { op: '+', id: 2 });
      same(await after('DELETE FROM acc_notes WHERE id = 1', 'row'), { op: '-', id: 1 });
      same((await after(`SELECT pg_cancel_backend(${reader.processID})`, 'error')).code, '57014');
    } finally {
      await reader.end();
    }
  },
};

async function attempt(check) {
  const db = new Client({ connectionTimeoutMillis: 5000 }).on('error', () => {});
  const load = async (file) => { for (const sql of readFileSync(file, 'utf8').split(';\n')) await db.query(sql); };
  await db.connect();
  try {
    await load('drop.sql');
    await load('create.sql');
    await check(db);
  } finally {
    await load('drop.sql').finally(() => db.end());
  }
}

(async () => {
  for (const [name, check] of Object.entries(checks)) {
    await attempt(check).then(
      () => console.log(`ok ${name}`),
      (error) => console.log(`FAIL ${name}: ${String(error).replace(/\s+/g, ' ')}`));
  }
})();
