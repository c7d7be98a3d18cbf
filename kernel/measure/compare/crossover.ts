import { contestsOf, hasWinner, type ComparedRun, type Crossover } from "../../shared/comparison";

/** Where the fastest device changes as a numeric variable rises. Very close times have no winner. */
export function findCrossovers(runs: readonly ComparedRun[]): Crossover[] {
  const contests = contestsOf(runs).sort((a, b) => valueOf(a) - valueOf(b));
  const won = contests.filter(hasWinner);
  return won.slice(1).flatMap((later, index) => {
    const earlier = won[index];
    const [slower, faster] = [earlier[0].device, later[0].device];
    const [after, before] = [valueOf(earlier), valueOf(later)];
    const lead = (contest: ComparedRun[]): number => {
      const [a, b] = [faster, slower].map(
        (name) => contest.find(({ device }) => device === name)?.wallMs ?? NaN,
      );
      return a - b;
    };
    if (!(lead(earlier) > 0 && lead(later) < 0)) return [];
    // The ties between the two show more closely where the lines cross.
    const between = contests.filter((each) => valueOf(each) >= after && valueOf(each) <= before);
    const from = between.findLast((each) => lead(each) > 0)!;
    const to = between.find((each) => valueOf(each) > valueOf(from) && lead(each) <= 0)!;
    // Time is assumed to be a fixed cost plus a cost for each unit, so the two lines cross once.
    const fraction = lead(from) / (lead(from) - lead(to));
    return { faster, slower, after, before, at: valueOf(from) + fraction * (valueOf(to) - valueOf(from)) };
  });
}

function valueOf([run]: ComparedRun[]): number {
  return Number(run.value);
}
