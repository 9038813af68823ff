// runsdk/ai: the Vercel AI SDK's tools as host functions, and a runtime as one tool of that SDK.
// See docs/frameworks.md.

export {
  codeTool,
  type CodeInput,
  type CodeOutput,
  type CodeTool,
  type CodeToolOptions,
} from './ai/code-tool.ts';
export { fromTools, type FromToolsOptions } from './ai/from-tools.ts';
