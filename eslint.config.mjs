import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/", ".tools/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-len": ["error", { code: 100 }],
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["collapse/viewer/*/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-shadow": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names from a profile must stay text.",
        })),
      ],
    },
  },
  {
    // These run in Node, and hand functions to a browser.
    ignores: ["collapse/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
