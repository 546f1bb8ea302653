import { add } from ".";
export const a = add(1);
export const b = older;
