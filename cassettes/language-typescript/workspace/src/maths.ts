export function square(n: number): number {
  return n * n;
}
export function cube(n: number): number {
  return n * n * n;
}
