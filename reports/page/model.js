// A real model: agreement with the int8 reference, and drift from fp32, layer by layer.

function driftCharts(layers) {
  const labels = layers.map(layer => layer.name.match(/\d+$/)?.[0] ?? `${layer.name.slice(0, 3)}.`);
  const line = (name, key, classes) => ({name, classes, values: layers.map(layer => layer[key])});
  return h(
      'div.panels.pair',
      figure('Relative error against fp32, by layer',
             lineChart(labels, [line('error', 'relative_error', 'accent')],
                       {anchor: 0, format: value => `${digits(100 * value)}%`})),
      figure('Cosine with fp32, by layer',
             lineChart(labels, [line('mean of the tokens', 'mean_cosine', 'accent'),
                                line('worst token', 'worst_cosine', 'peer0')],
                       {anchor: 1, format: value => digits(value, 5)})));
}

function layerTable(run) {
  const agreement = layer => layer.wrong > 0 ? h('span.pill.bad', `${count(layer.wrong)} wrong`) :
      layer.judged > 0 ? h(`span.pill.${run.passTone}`, 'agrees') : h('span.pill.warn', 'not judged');
  return table([
    ['Layer', layer => layer.name, 'name'],
    ['With the int8 reference', agreement],
    ['Elements', layer => count(layer.judged), 'number'],
    ['Worst error over bound', layer => shareMeter(shareOf(layer))],
    ['Mean cosine', layer => layer.mean_cosine.toFixed(4), 'number'],
    ['Worst cosine', layer => layer.worst_cosine.toFixed(4), 'number'],
    ['Relative error', layer => `${(100 * layer.relative_error).toFixed(1)}%`, 'number'],
  ], run.model.layers);
}

function tagFacts(tags) {
  const share = (same, all) => all > 0 && `${count(same)} of ${count(all)}, ${(100 * same / all).toFixed(2)}%`;
  return [["Tokens with fp32's tag", share(tags.same, tags.tokens)],
          ["Of fp32's entities", share(tags.same_entities, tags.entities)]];
}

function modelBlocks() {
  return runs.filter(run => run.model).map(run => {
    const {description, encoder, calibration, text, sentences, tokens, layers, tags} = run.model;
    return h(
        'div.card', runHeading(run),
        facts([['Model', description], ['Run by', encoder], ['Calibration', calibration], ['Text', text],
               ['Size', `${counted(sentences, 'sentence')}, ${counted(tokens, 'token')}`],
               ...(tags ? tagFacts(tags) : [])]),
        layers.length > 0 && [driftCharts(layers), layerTable(run)]);
  });
}
