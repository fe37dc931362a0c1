// Reads the embedded results, and puts back the zeros and empty values that the file leaves out.

const kNotFinite = {'nan': NaN, 'inf': Infinity, '-inf': -Infinity};
const kStateNames = {
  passed: 'passed', failed: 'failed', known_failure: 'known failure', vacuous: 'vacuous',
  unsupported: 'unsupported', missing: 'missing', skipped: 'skipped',
};
const kNoOutput = 'refused or empty';

// Fills in `object` in place. A default's type says what the key holds.
function complete(object, defaults) {
  for (const key in defaults) {
    const value = object[key] ??= defaults[key];
    if (typeof defaults[key] === 'number' && typeof value === 'string') {
      object[key] = kNotFinite[value];
    }
  }
  return object;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const distinct = values => [...new Set(values)];
const sum = values => values.reduce((total, value) => total + value, 0);
const largest = values => values.reduce((most, value) => Math.max(most, value), 0);
const smallest = values => values.reduce((least, value) => Math.min(least, value), Infinity);
const isPositive = value => value > 0 && value < Infinity;

// A NaN share comes from a NaN that should not be there, which no bound covers.
const shareOf = output => Number.isNaN(output.worst_share) ? Infinity : output.worst_share;

// Green is kept for a whole run on a GPU.
const passToneOf = (onGpu, whole) => onGpu && whole ? 'good' : 'host';
const outcomeTone = (outcome, passTone) => ({passed: passTone, failed: 'bad'})[outcome] ?? 'warn';

function completeCall(call) {
  complete(call, {implementation: '', step: '', check: '', message: '', outputs: []});
  for (const output of call.outputs) {
    complete(output, {
      name: '', axes: [], shape: [], judged: 0, wrong: 0, exact: 0, worst_share: 0,
      mean_signed_error: 0, worst: [], histogram: [],
    });
    for (const element of output.worst) {
      complete(element, {index: [], expected: 0, got: 0, bound: 0});
    }
  }
}

function completeTiming(timing) {
  complete(timing, {
    implementation: '', method: '', cache: '', microseconds: 0, samples: [], operations: 0,
    bytes: 0, ceiling: '', ceiling_share: 0, clock_mhz: 0, peers: [],
  });
  for (const peer of timing.peers) complete(peer, {microseconds: 0});
}

function completeCase(result, run, failing) {
  complete(result, {
    op: '', family: '', types: '', label: '', guess: '', message: '', rows: 0, rows_checked: 0,
    seconds: 0, runs: [], faults: [], dump: '',
  });
  result.runs.forEach(completeCall);
  if (result.timing) completeTiming(result.timing);
  if (result.comparison) {
    complete(result.comparison, {
      other_microseconds: 0, other_samples: [], ratio: 0, ratio_low: 0, ratio_high: 0,
      measurements: 0, differences: [], profile: '',
    });
  }
  result.reproduce ??= (run.reproduce ?? '').replace('{id}', () => result.id);
  result.source = run;
  result.failing = failing;
  result.slower = !failing && result.comparison?.change === 'slower';
  result.status = result.slower ? 'slower' : kStateNames[result.state];
  result.tone = failing || result.slower ? 'bad' : result.state === 'passed' ? run.passTone : 'warn';
  const outputs = result.runs.flatMap(call => call.outputs).filter(output => output.judged);
  result.share = outputs.length ? largest(outputs.map(shareOf)) : null;
  // That a call rightly refuses f64 must not look like a pass in f64.
  const noOutput = result.state === 'passed' && result.runs.length > 0 && outputs.length === 0;
  result.column = noOutput ? kNoOutput : result.types;
}

function completeModel(model) {
  complete(model, {description: '', text: '', sentences: 0, tokens: 0, layers: []});
  if (model.tags) complete(model.tags, {tokens: 0, same: 0, entities: 0, same_entities: 0});
  for (const layer of model.layers) {
    complete(layer, {
      judged: 0, wrong: 0, worst_share: 0, mean_cosine: 0, worst_cosine: 0, relative_error: 0,
    });
  }
}

function completeTrend(trend) {
  complete(trend, {runs: [], ops: [], groups: [], cases: []});
  for (const run of trend.runs) {
    complete(run, {started: '', device: '', failures: 0, share: 0, changes: []});
  }
  for (const line of [...trend.ops, ...trend.groups, ...trend.cases]) {
    complete(line, {name: '', microseconds: [], bases: [], shares: [], states: ''});
  }
  return trend;
}

function completeDiff(diff) {
  complete(diff, {old_started: '', setup: [], common: 0, shifts: [], ops: []});
  for (const shift of diff.shifts) complete(shift, {name: '', index: 0, share_before: 0, share: 0});
  for (const op of diff.ops) complete(op, {op: '', share_before: 0, share: 0});
  return diff;
}

function completeRun({results, verdict, failing = [], timing_groups = [], fault_scores = [],
                      check_scores = [], network_totals = [], whole, trend, seed}) {
  const run = complete(results, {suite: '', tier: '', started: '', seconds: 0, ceilings: []});
  run.verdict = complete(verdict, {failures: 0, elements_judged: 0, findings: [], caveats: []});
  run.seed = seed;
  run.onGpu = run.machine.backend === 'cuda';
  run.passTone = passToneOf(run.onGpu, whole);
  run.tone = outcomeTone(verdict.outcome, run.passTone);
  run.name = run.model?.name || run.suite || 'chosen cases';
  run.place = run.onGpu ? run.machine.card || 'GPU' :
      {emulated: 'CPU emulator', cpu: 'CPU reference'}[run.machine.backend] ?? run.machine.backend;

  const failures = new Set(failing);
  run.cases.forEach((result, index) => completeCase(result, run, failures.has(index)));
  for (const ceiling of run.ceilings) complete(ceiling, {rate: 0, method: ''});
  if (run.model) completeModel(run.model);
  run.groups = timing_groups.map(group =>
    complete(group, {name: '', cases: 0, microseconds: 0, ceiling_share: 0, peers: []}));
  run.networks = network_totals.map(network => complete(network, {microseconds: 0, peers: []}));
  run.faultScores = fault_scores.map(fault => complete(fault, {op: '', tried: 0, caught: 0}));
  run.checkScores = check_scores.map(check => complete(check, {name: '', cases: 0, failed: 0}));
  if (run.regression) complete(run.regression, {min_effect: 0, false_alarm_rate: 0, missing: []});
  run.trend = trend && completeTrend(trend);
  return run;
}

const embedded = JSON.parse(document.getElementById('data').textContent);
const shareEdges = embedded.share_edges;
const runs = embedded.runs.map(completeRun);
const diff = embedded.diff && completeDiff(embedded.diff);
const checkedRuns = runs.filter(run => run.cases.length > 0 && run.program !== 'perf' && !run.model);
const allCases = runs.flatMap(run => run.cases);
