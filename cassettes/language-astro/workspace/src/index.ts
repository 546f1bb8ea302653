export * from "./maths";
