// TypeScript's own compiler, for what the quick transformer cannot do.

import ts from 'typescript';

export { ts };

export type Transpiled = { code: string; mappings: string } | { message: string; offset: number };

export function transpile(source: string): Transpiled {
  const { outputText, sourceMapText, diagnostics } = ts.transpileModule(source, {
    fileName: 'script.ts',
    reportDiagnostics: true,
    jsDocParsingMode: ts.JSDocParsingMode.ParseNone,
    compilerOptions: {
      // A later target would leave decorators as they are.
      target: ts.ScriptTarget.ES2024,
      module: ts.ModuleKind.Preserve,
      moduleDetection: ts.ModuleDetectionKind.Force,
      removeComments: true,
      sourceMap: true,
    },
  });
  const problem = diagnostics?.[0];
  if (problem !== undefined) {
    return {
      message: ts.flattenDiagnosticMessageText(problem.messageText, ' '),
      offset: problem.start ?? 0,
    };
  }
  return {
    code: outputText,
    mappings: (JSON.parse(sourceMapText ?? '') as { mappings: string }).mappings,
  };
}
