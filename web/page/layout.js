// Puts a pipeline's operators on a grid, with the result at the bottom. An operator is above all that read it.

// Takes operators with inputs before their consumers, and returns a row and a lane for each id, counted from 1.
export function placesOf(operators) {
  const byId = new Map(operators.map(operator => [operator.id, operator]));
  const heights = new Map();
  for (const {id, inputs} of operators.toReversed()) {
    for (const input of inputs) heights.set(input, Math.max(heights.get(input) ?? 0, (heights.get(id) ?? 0) + 1));
  }
  const rows = 1 + Math.max(0, ...heights.values()), rowOf = id => rows - (heights.get(id) ?? 0);
  const tops = new Map(), places = new Map();
  for (const {id, inputs} of operators) tops.set(id, Math.min(rowOf(id), ...inputs.map(input => tops.get(input))));
  const freeLane = (lane, top, bottom) =>
    [...places.values()].some(other => other.lane === lane && other.row <= bottom && other.reach >= top) ? freeLane(lane + 1, top, bottom) : lane;
  // An operator's edge takes its lane down to the row `reach`. The input that is fused with it goes first, to keep the lane.
  const place = (operator, leastLane, reach) => {
    if (places.has(operator.id)) return;
    const row = rowOf(operator.id), lane = freeLane(leastLane, tops.get(operator.id), reach);
    places.set(operator.id, {row, lane, reach});
    const inputs = operator.inputs.map(id => byId.get(id)).sort((a, b) => (b.stage === operator.stage) - (a.stage === operator.stage));
    for (const input of inputs) place(input, lane, row - 1);
  };
  for (const operator of operators.toReversed()) place(operator, 1, rows);
  return {places, lanes: Math.max(...[...places.values()].map(({lane}) => lane))};
}

// Returns the runs of operators that are in one stage and one lane, if that stage has several.
export function fusedRuns(operators, places) {
  const stages = Map.groupBy(operators, operator => operator.stage);
  return [...stages.values()].filter(stage => stage.length > 1).flatMap(stage =>
    [...Map.groupBy(stage.map(({id}) => places.get(id)), place => place.lane)].map(([lane, run]) =>
      ({lane, first: Math.min(...run.map(place => place.row)), last: Math.max(...run.map(place => place.row))})));
}
