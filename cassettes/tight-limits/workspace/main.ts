import { built } from "./dist/built";
import { twice } from "./lib";

export class Box {
  size() { const spare = "😀"; return twice(twice(built)); }
}
export const face = "😀", wrong: string = new Box().size() + twice(built);
export const absent = twise(1);
class Empty implements Shape {}
interface Shape { area(): number }
