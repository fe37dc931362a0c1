// Which ops were checked in which types: a table for each family, since they share few types.

function matrixCell(results) {
  if (!results) return h('td', h('span.none'));
  const [{source, op, column: types}] = results;
  const failing = results.filter(result => result.failing).length;
  const passed = results.filter(result => result.state === 'passed' && !result.failing).length;
  const [tone, text] = failing ? ['bad', `✕ ${count(failing)} of ${count(results.length)}`] :
      passed < results.length ? ['warn', `${count(passed)} of ${count(results.length)}`] :
                                [source.passTone, `✓ ${count(passed)}`];
  const states = [...groupBy(results, result => result.state)].map(
      ([state, group]) => `${count(group.length)} ${kStateNames[state]}`);
  const show = () => showCases({run: runs.indexOf(source), op, types});
  return h('td', h(`button.cell.${tone}`,
                   {title: `${op}, ${types}: ${states.join(', ')}`, onclick: show}, text));
}

// Integers first, then by width, and last the cases that have no output.
function byTypes(a, b) {
  const rank = types => types === kNoOutput ? 2 : Number(!types.startsWith('i'));
  return rank(a) - rank(b) || a.localeCompare(b, 'en', {numeric: true});
}

function familyMatrix([family, results]) {
  const types = distinct(results.map(result => result.column)).sort(byTypes);
  const rows = [...groupBy(results, result => result.op)].map(([op, ofOp]) => {
    const cells = groupBy(ofOp, result => result.column);
    return h('tr', h('th', {scope: 'row'}, op), types.map(type => matrixCell(cells.get(type))));
  });
  const head = h('tr', h('th.family', family),
                 types.map(type => h('th', {scope: 'col'}, typesText(type))));
  return h('div.scroll', h('table.matrix', h('thead', head), h('tbody', rows)));
}

function guessList(run) {
  const guesses = [...groupBy(run.cases.filter(result => result.guess), result => result.guess)]
      .sort(([, a], [, b]) => b.length - a.length);
  return guesses.length > 0 && disclosure(
      'fold', 'Guesses about what the API means, and the cases that rest on them', () => table([
        ['Guess', ([guess]) => guess],
        ['Ops', ([, results]) => distinct(results.map(result => result.op)).join(', '), 'name'],
        ['Cases', ([, results]) => count(results.length), 'number'],
      ], guesses));
}

function matrixBlocks() {
  return checkedRuns.map(run => h(
      'div.card', runHeading(run),
      [...groupBy(run.cases, result => result.family)].map(familyMatrix), guessList(run)));
}
