// The form for a new analysis.
import {doneOf, remember, request} from './api.js';
import {designColumns} from './columns.js';
import {counted, empty, field, fill, form, h, heading, select, table} from './dom.js';

// Name, label, usual value, least, greatest, step and hint.
const NUMBERS = {
  scan: [
    ['fdr', 'False discovery rate', 0.05, 0, 1, 'any', 'The share of regions that may be false.'],
    ['min_difference', 'Least difference', 0.1, 0, 1, 'any', 'Between the groups’ levels, from 0 to 1.'],
    ['min_cpgs', 'Fewest CpGs', 4, 1, 100000, 1, 'In a region.'],
    ['max_gap', 'Widest gap', 1000, 1, 100000, 1, 'Bases between a region’s CpGs.'],
    ['min_coverage', 'Least coverage', 1, 1, 60000, 1, 'Reads that a site needs.'],
  ],
  dhunter: [
    ['level', 'Wavelet level', 6, 1, 10, 1, 'Windows have 2 to this power of bases.'],
    ['threshold', 'Threshold', 0.3, 0, 32, 'any', 'Between the groups’ coefficients.'],
    ['density', 'Density, %', 7, 0.01, 100, 'any', 'Of a window’s bases that must be covered.'],
    ['min_samples', 'Samples, %', 50, 0, 100, 'any', 'Of each group that must reach it.'],
    ['min_coverage', 'Least coverage', 100, 1, 60000, 1, 'For whole genomes, try 5 or 10.'],
  ],
};
const SIDES = ['case', 'control'];
const NO_GROUP = ' ';

function guessGroups(groups) {
  const control = groups.find((name) => /^(control|normal|untreated|healthy)s?$/i.test(name)) ?? groups[1];
  return {case: groups.find((name) => name !== control), control};
}

export function parametersPage() {
  const samples = doneOf('sample');
  const title = heading('New analysis', 'Differences are case minus control.');
  if (samples.length < 2) {
    return [title, h('section.card', {}, empty('It needs at least two samples that are ready',
      h('a', {href: '#/samples'}, 'Upload samples')))];
  }
  const groups = [...new Set(samples.map((job) => job.group).filter(Boolean))];
  const guess = guessGroups(groups);
  const tally = h('p', {'aria-live': 'polite'});
  const roles = samples.map((job) => select({'aria-label': `Role of ${job.name}`, onchange: recount},
    [['', 'Left out'], ['case', 'Case'], ['control', 'Control']]));
  const choosers = SIDES.map((side) => select({onchange: assign, id: `${side}-group`},
    [[NO_GROUP, 'Choose below'], ...groups.map((name) => [name, name])], guess[side]));
  const name = h('input', {name: 'name', maxlength: 200});
  const sampleTable = table(['Sample', 'Group', 'Role'], h('tbody', {}, samples.map((job, i) =>
    h('tr', {}, h('td.wide', {}, job.name), h('td.faint', {}, job.group), h('td', {}, roles[i])))));
  const design = designColumns(sampleTable, samples);
  const idsOf = (side) => samples.filter((_, i) => roles[i].value === side).map((job) => job.id);

  function assign() {
    samples.forEach((job, i) => roles[i].value = SIDES[choosers.findIndex(({value}) => value === job.group)] ?? '');
    const named = choosers.map(({value}) => value);
    name.placeholder = named.includes(NO_GROUP) ? 'Analysis' : named.join(' against ').slice(0, 60);
    recount();
  }
  function recount() {
    const [cases, controls] = SIDES.map((side) => idsOf(side).length);
    const isBare = cases === 1 && controls === 1;
    tally.className = isBare ? 'warning' : 'faint';
    tally.textContent = `${counted(cases, 'case')} against ${counted(controls, 'control')}.` +
      (isBare ? ' Without replicates there can be no p-values.' : '');
  }
  const numbers = h('div.fields');
  const showNumbers = (method) => fill(numbers,
    NUMBERS[method].map(([key, label, value, min, max, step, hint]) =>
      field(label, h('input', {type: 'number', name: key, value, min, max, step, required: true}), hint)));
  const method = (value, label, text) => h('label.choice', {},
    h('input', {type: 'radio', name: 'method', value, checked: value === 'scan', onchange: () => showNumbers(value)}),
    h('span', {}, h('strong', {}, label), h('small', {}, text)));

  async function submit(values) {
    const [cases, controls] = SIDES.map(idsOf);
    if (cases.length === 0 || controls.length === 0) throw new Error('Choose at least one case and one control.');
    const job = await request('POST', '/analyses',
      {...values, ...design.parameters(), name: values.name.trim() || name.placeholder, annotation: values.annotation || null,
        cases, controls});
    remember(job);
    location.hash = `#/analyses/${job.id}`;
  }
  assign();
  showNumbers('scan');
  return [title, form('form', submit, h('div.columns', {},
    h('section.card', {}, h('h2', {}, 'Groups'),
      h('div.fields', {}, field('Cases', choosers[0]), field('Controls', choosers[1])),
      sampleTable, tally, h('div', {}, design.button)),
    h('section.card', {}, h('h2', {}, 'Parameters'), field('Name', name),
      h('div.fields', {role: 'radiogroup', 'aria-label': 'Method'},
        method('scan', 'Multi-scale scan', 'Gives p-values, and controls the false discovery rate.'),
        method('dhunter', 'HPG-DHunter’s rule', 'A threshold on wavelet coefficients, with no statistics.')),
      numbers,
      h('div.fields', {},
        field('Strands', select({name: 'strands'}, [['keep', 'Keep apart'], ['fold', 'Fold together']])),
        field('Genes', select({name: 'annotation'},
          [['', 'None'], ...doneOf('annotation').map((job) => [job.id, job.name])]))))),
  h('button.primary', {}, 'Find regions'))];
}
