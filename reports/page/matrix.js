// Which ops were checked in which types: a table for each family, since they share few types.

function matrixCell(results) {
  if (!results) return h('td', h('span.none', '·'));
  const [{source, op, types}] = results;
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

function familyMatrix([family, results]) {
  const types = distinct(results.map(result => result.types)).sort();
  const rows = [...groupBy(results, result => result.op)].map(([op, ofOp]) => {
    const cells = groupBy(ofOp, result => result.types);
    return h('tr', h('th', {scope: 'row'}, op), types.map(type => matrixCell(cells.get(type))));
  });
  const head = h('tr', h('th.family', family), types.map(type => h('th', {scope: 'col'}, type)));
  return h('div.scroll', h('table.matrix', h('thead', head), h('tbody', rows)));
}

// A timing run has its own section, and shows here only if no other run does.
function checkedRuns() {
  const withCases = runs.filter(run => run.cases.length > 0);
  const checks = withCases.filter(run => run.program !== 'perf' && !run.model);
  return checks.length > 0 ? checks : withCases.filter(run => !run.model);
}

function matrixBlocks() {
  return checkedRuns().map(run => h(
      'div.card', runHeading(run),
      [...groupBy(run.cases, result => result.family)].map(familyMatrix)));
}
