export default [
  { ignores: ["built/"] },
  { rules: { "no-debugger": "error", "no-undef": "error", "no-var": "error", semi: "error" } },
];
