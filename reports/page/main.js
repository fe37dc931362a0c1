// Puts the page together. A section with nothing to show is left out.

const sections = [
  {id: 'verdict', name: 'Verdict', blocks: verdictBlocks},
  {id: 'trend', name: 'Trend', title: 'Over time', blocks: trendBlocks,
   lead: 'Diamonds mark a change of card, driver or build. A line joins only times of the same ' +
         'card, method and cases, and a percentage runs from the start of the latest line to its end.'},
  {id: 'changes', name: 'Changes', title: 'What changed', blocks: diffBlocks},
  {id: 'failures', name: 'Failures', title: 'Failures', blocks: failureBlocks,
   lead: 'Open one for its wrong elements and a command that runs it alone.'},
  {id: 'speed', name: 'Speed', title: 'Change of time', blocks: speedBlocks,
   lead: 'The dot is the change of time, and to the right is slower. Its line is the confidence ' +
         'interval, corrected for the number of cases. The band is the minimum effect.'},
  {id: 'faults', name: 'Faults', title: 'Planted faults', blocks: faultBlocks,
   lead: 'Each op is made wrong on purpose in several ways. A fault that no case catches is a gap ' +
         'in the suite.'},
  {id: 'checks', name: 'Execution', title: 'Execution checks', blocks: checkBlocks,
   lead: 'Cases that were run again in another way: ✓ counts passes, and ✕ failures.'},
  {id: 'coverage', name: 'Coverage', title: 'Ops by type', blocks: matrixBlocks,
   lead: 'Cases by input and output type: ✓ counts passes, and ✕ failures. “Refused or empty” ' +
         'cases expect an error status or no work. Choose a cell to list its cases.'},
  {id: 'margins', name: 'Error', title: 'Error as a share of the bound', blocks: marginBlocks,
   lead: 'Every element has its own derived bound. The bars count outputs by their worst element, ' +
         'and past the line is a failure. “One answer” is the share of elements whose bound ' +
         'allows a single value.'},
  {id: 'roofline', name: 'Roofline', title: 'Roofline', blocks: rooflineBlocks,
   lead: 'Each point is a case that passed, under the ceilings measured in this run. A warm case ' +
         'can rise above the copy ceiling, since L2 serves it. Choose a point for its details.'},
  {id: 'timing', name: 'Timing', title: 'Timing', blocks: timingBlocks,
   lead: 'Bars show speed, so longer is faster. Choose a label for its chart, and a row for ' +
         'its samples and command.'},
  {id: 'model', name: 'Model', title: 'Real model', blocks: modelBlocks,
   lead: 'Agreement says that the library computes int8 correctly, and decides the verdict. ' +
         'Drift is what int8 itself costs this model, and fails a run only below a given minimum.'},
  {id: 'cases', name: 'Cases', title: 'All cases', blocks: caseBlocks},
].map(section => ({...section, content: section.blocks().filter(Boolean)}))
 .filter(section => section.content.length > 0);

function switchTheme() {
  const {dataset} = document.documentElement;
  const dark = dataset.theme ? dataset.theme === 'dark' :
                               matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = dark ? 'light' : 'dark';
}

document.body.append(
    h('header', h('nav',
                  h('h1', 'open-cuinfer'),
                  sections.map(({id, name}) => h('a', {href: `#${id}`}, name)),
                  h('button.theme', {onclick: switchTheme}, 'Light or dark'))),
    h('main', sections.map(({id, title, lead, content}) =>
      h('section', {id}, title && h('h2', title), lead && h('p.lead', lead), content))));

document.addEventListener('keydown', event => {
  if (event.key !== '/' || event.target.matches('input, select') || !filters.isConnected) return;
  event.preventDefault();
  filters.elements.search.focus();
});

// The browser looked for the address's anchor before the sections existed.
document.getElementById(location.hash.slice(1))?.scrollIntoView();
