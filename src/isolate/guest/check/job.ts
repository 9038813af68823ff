// What passes between the host, the checker's profile and the `check` library.

/** A host function that the script may use. runtime/check/request.cc writes it. */
export interface Described {
  name: string;
  parameterNames: string[];
  /** The JSON Schemas of the list of arguments and of the result. */
  parameters: unknown;
  result: unknown;
  synchronous: boolean;
  isFetch: boolean;
  dropsKeys: boolean;
}

/** The input of a check. CheckJob in runtime/check/checker.h says more. */
export interface Request {
  described: Described[];
  globals: string[];
  inSession: boolean;
  variables: [name: string, type: string][];
  hasUnlistedVariables: boolean;
  /** The application may offer modules besides those that it has named. */
  hasLoader: boolean;
}

export interface Job extends Request {
  /** The JavaScript that a run would execute: its import declarations, and its function's body. */
  imports: string[];
  body: string;
  /** If the body's value is a function, a run calls that function. */
  entry: boolean;
  /** The names of all host functions, as a script writes them. */
  functionNames: string[];
  /** The globals that hold the host functions, as a run would make them. */
  functions: Record<string, unknown>;
  /** The names of the modules that the application offers. */
  modules: string[];
}

export interface Finding {
  /** Where in the job's body the problem is. */
  offset: number;
  message: string;
}
