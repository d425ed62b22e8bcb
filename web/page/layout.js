// Puts a pipeline's operators on a grid, with the result at the bottom. An operator is above all that read it.

// Takes operators with inputs before their consumers, and returns a row and a lane for each id, counted from 1.
export function placesOf(operators) {
  const byId = new Map(operators.map(operator => [operator.id, operator]));
  const heights = new Map();
  for (const {id, inputs} of operators.toReversed()) {
    for (const input of inputs) heights.set(input, Math.max(heights.get(input) ?? 0, (heights.get(id) ?? 0) + 1));
  }
  const rows = 1 + Math.max(0, ...heights.values()), places = new Map();
  let lanes = 0;
  // The input that is fused with an operator stays in its lane, so that one outline can go round both.
  const place = (operator, lane) => {
    places.set(operator.id, {row: rows - (heights.get(operator.id) ?? 0), lane});
    const inputs = operator.inputs.map(id => byId.get(id)).sort((a, b) => (b.stage === operator.stage) - (a.stage === operator.stage));
    inputs.forEach((input, i) => places.has(input.id) || place(input, i === 0 ? lane : ++lanes));
  };
  for (const operator of operators.toReversed()) {
    if (!places.has(operator.id)) place(operator, ++lanes);
  }
  return {places, lanes};
}

// Returns the runs of operators that are in one stage and one lane, if that stage has several.
export function fusedRuns(operators, places) {
  const stages = Map.groupBy(operators, operator => operator.stage);
  return [...stages.values()].filter(stage => stage.length > 1).flatMap(stage =>
    [...Map.groupBy(stage.map(({id}) => places.get(id)), place => place.lane)].map(([lane, run]) =>
      ({lane, first: Math.min(...run.map(place => place.row)), last: Math.max(...run.map(place => place.row))})));
}
