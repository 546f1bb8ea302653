export const first = (all: number[]): number => all[0];
