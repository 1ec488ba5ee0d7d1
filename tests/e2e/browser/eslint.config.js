// For all of the project's JavaScript. Paths start at the project's root, where `npm run lint` goes.
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      "array-callback-return": "error",
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-unused-expressions": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { ignores: ["tools/**"], languageOptions: { globals: globals.node } },
  // Some of their functions run in the page.
  { files: ["tests/e2e/browser/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["tools/export/page/*.js"],
    languageOptions: { sourceType: "script", ecmaVersion: 2022 },
    rules: {
      // The page's scripts share one scope. tsc checks the names that they take from each other.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names from a profiled program must enter the page as text.",
        })),
      ],
    },
  },
];
