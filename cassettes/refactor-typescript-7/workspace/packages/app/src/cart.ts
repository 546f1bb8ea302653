import { total } from "@shop/core";

export const due = total([1, 2]);
export const helpers = { total };
