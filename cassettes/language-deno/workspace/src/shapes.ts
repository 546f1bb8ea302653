import { square } from "./maths.ts";

export interface Shape {
  area(): number;
}

export class Tile implements Shape {
  area(): number {
    return measure(2);
  }
}

/** The area of a tile. */
export function measure(side: number): number {
  return square(side);
}
console.log(Deno.pid);
