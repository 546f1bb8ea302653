// @ts-check
debugger;
