// Usage: node validate-asyncapi.mts DOCUMENT
// Fails on any error or warning from AsyncAPI's parser, which also validates each example against its schema.
import { type Diagnostic, DiagnosticSeverity, fromFile, Parser } from "@asyncapi/parser";

function isProblem(diagnostic: Diagnostic): boolean {
  return diagnostic.severity <= DiagnosticSeverity.Warning;
}

const path: string | undefined = process.argv[2];
if (!path) {
  console.error("Usage: node validate-asyncapi.mts DOCUMENT");
  process.exit(2);
}
const { document, diagnostics } = await fromFile(new Parser(), path).parse();
const problems: Diagnostic[] = diagnostics.filter(isProblem);
for (const problem of problems) {
  console.error(`${path}:${problem.range.start.line + 1}: ${problem.message} (${problem.code})`);
}
if (!document || problems.length > 0) {
  process.exit(1);
}
console.log(`${path} is valid AsyncAPI ${document.version()}.`);
