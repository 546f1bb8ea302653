export * from "./sums";
