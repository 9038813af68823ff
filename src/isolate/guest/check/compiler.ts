// What the bundler gives the `check` library for the package `typescript`, so that the sandbox
// program holds the compiler's text only once.

// The copy has plain properties, where the bundle's exports are getters.
export default { ...kit.library('typescript_for_check').ts };
