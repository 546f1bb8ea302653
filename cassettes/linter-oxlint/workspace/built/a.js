// @ts-check
debugger;
export {};
