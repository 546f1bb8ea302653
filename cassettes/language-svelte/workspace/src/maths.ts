export function square(n: number) {
  return Number(n) ** 2;
}
