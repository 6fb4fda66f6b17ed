import shared from "../../editors/vscode/eslint.config.mjs";

// The runner awaits what `test` returns.
const allowForKnownSafeCalls = [{ from: "package", package: "node:test", name: "test" }];

export default [
  ...shared,
  {
    files: ["**/*.ts"],
    rules: { "@typescript-eslint/no-floating-promises": ["error", { allowForKnownSafeCalls }] },
  },
];
