// The checker assumes sequential consistency, which ECMAScript gives only to atomic accesses. So this finds, by type,
// every other access to a typed array in src, and fails for one that has no argument below and in docs/guarantees.md.
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';

const root = fileURLToPath(new URL('../..', import.meta.url));

const ARGUED = {
  'src/core/table.ts': ['new Int32Array(buffer).set', 'new Int32Array(buffer, 0, UID_WORDS).reduce'],
  'src/core/journal.ts': ['this.words[READERS]'],
  // These arrays are not shared.
  'src/core/backoff.ts': ['noise[0]'],
  'src/cells/codecs.ts': ['float[0]', 'floatBits[0]'],
  'src/cells/record-store.ts': [
    'pair[0]',
    'pair[1]',
    'word[0]',
    'values[i]',
    'values[filled]',
    'olds[i]',
    'olds[filled]',
  ],
  'src/cells/versioned-cell.ts': [
    'this.#values[this.#fields.length]',
    'this.#values[i]',
    'this.#values[encoded.length]',
  ],
};

const VIEW = /^((Big)?(Int|Uint|Float)\d+(Clamped)?Array|DataView|SharedArrayBuffer)$/;
const READS_NO_ELEMENT = ['length', 'buffer', 'byteOffset', 'byteLength', 'subarray'];

/** A line for each access that has no argument, and for each argument that has no access. */
export function unarguedAccesses() {
  const { config } = ts.readConfigFile(`${root}/tsconfig.json`, ts.sys.readFile);
  const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
  const inMemory = fileNames.filter((name) => !name.includes('/src/distributed/'));
  const program = ts.createProgram(inMemory, options);
  const checker = program.getTypeChecker();
  const isView = (node) => VIEW.test(checker.getTypeAtLocation(node).getNonNullableType().symbol?.name);

  function isAccess(node) {
    if (ts.isPropertyAccessExpression(node))
      return !READS_NO_ELEMENT.includes(node.name.text) && isView(node.expression);
    return (
      (ts.isElementAccessExpression(node) || ts.isSpreadElement(node) || ts.isForOfStatement(node)) &&
      isView(node.expression)
    );
  }

  const found = new Set();
  for (const name of inMemory) {
    const visit = (node) => {
      if (isAccess(node)) found.add(`${relative(root, name).replaceAll('\\', '/')}: ${node.getText()}`);
      ts.forEachChild(node, visit);
    };
    visit(program.getSourceFile(name));
  }
  const argued = Object.entries(ARGUED).flatMap(([file, texts]) => texts.map((text) => `${file}: ${text}`));
  return [
    ...[...found]
      .filter((access) => !argued.includes(access))
      .map((access) => `A plain access has no argument: ${access}`),
    ...argued.filter((access) => !found.has(access)).map((access) => `A listed plain access is gone: ${access}`),
  ];
}
