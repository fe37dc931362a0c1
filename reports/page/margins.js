// How much of its error bound each op uses, in all or on each implementation.

const kMarginBins = 40;

function marginRows(run, byImplementation) {
  const entries = run.cases.flatMap(result => result.runs.flatMap(call =>
    call.outputs.filter(output => output.judged).map(output => ({result, call, output}))));
  const nameOf = call => !byImplementation ? '' : call.step ? 'every call' : call.implementation;
  const groups = groupBy(entries, ({result, call}) => `${result.op}\n${nameOf(call)}`);
  const ops = distinct(run.cases.map(result => result.op));
  return [...groups.values()].map(group => {
    const outputs = group.map(entry => entry.output);
    const [{result, call}] = group;
    return {
      op: result.op,
      implementation: nameOf(call),
      shares: outputs.map(shareOf),
      judged: sum(outputs.map(output => output.judged)),
      exact: sum(outputs.map(output => output.exact)),
    };
  }).sort((a, b) => ops.indexOf(a.op) - ops.indexOf(b.op));
}

// The last bin, past the line, holds all that exceed their bound.
function marginStrip(shares) {
  const bins = new Array(kMarginBins + 1).fill(0);
  for (const share of shares) {
    ++bins[share > 1 ? kMarginBins : Math.min(Math.floor(share * kMarginBins), kMarginBins - 1)];
  }
  const tallest = Math.log1p(largest(bins));
  return h('span.strip', bins.map((outputs, bin) => {
    const over = bin === kMarginBins;
    const range = over ? 'over the bound' : `up to ${percent((bin + 1) / kMarginBins)}`;
    return h('span', {title: outputs > 0 && `${counted(outputs, 'output')} ${range}`},
             outputs > 0 && h(over ? 'i.bad' : 'i.accent',
                              {style: `height:${along(0.15 + 0.85 * Math.log1p(outputs) / tallest)}`}));
  }));
}

function marginTable(run, rows) {
  const worst = row => {
    const share = largest(row.shares);
    const show = () => showCases({run: runs.indexOf(run), op: row.op, order: 'share'});
    return h(`button.link.${share > 1 ? 'bad' : ''}`, {onclick: show}, shareText(share));
  };
  const scale = h('span.scale', h('span', '0'), h('span', 'half'), h('span', 'the bound'));
  return table([
    ['Op', (row, index) => row.op !== rows[index - 1]?.op && row.op, 'name'],
    ['Implementation', row => row.implementation, 'quiet'],
    [scale, row => marginStrip(row.shares), 'wide'],
    ['Worst', worst, 'number'],
    ['Elements', row => roughly(row.judged), 'number'],
    ['One answer', row => percent(row.exact / row.judged), 'number'],
  ], rows);
}

function marginBlocks() {
  return checkedRuns.map(run => {
    const rows = marginRows(run, false);
    const holder = h('div', marginTable(run, rows));
    const redraw = ({target}) =>
      holder.replaceChildren(marginTable(run, marginRows(run, target.checked)));
    const choice = h('label.choice', h('input', {type: 'checkbox', onchange: redraw}),
                     'By implementation');
    return rows.length > 0 && h('div.card', h('div.heading', runHeading(run), choice), holder);
  });
}
