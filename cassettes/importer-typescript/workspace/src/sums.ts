export function add(a: number) {
  return a;
}
