import { price } from "./price";
export function due(unused: 1) { return price; }
