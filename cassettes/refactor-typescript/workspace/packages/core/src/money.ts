import { round } from "./round";

export function total(prices: number[]): number;
export function total(prices: number[]): number {
  return round(prices.reduce((a, b) => a + b, 0));
}
