import { defineConfig, type Options } from 'tsup';

/** esbuild bundles each top-level `const` and class as a `var`, which V8 must then load on the fast paths. */
function restoreConsts(code: string): string {
  return code.replace(/^var (\w+) = /gm, (declaration, name: string) => {
    const writes = code.match(
      new RegExp(`(?<![.\\w])${name} ?([-+|&?]*=(?![=>])|\\+\\+|--)|(\\+\\+|--)${name}(?![.\\w])`, 'g'),
    );
    return writes?.length === 1 ? `const ${name} = ` : declaration;
  });
}

const common: Options = {
  format: ['esm', 'cjs'],
  target: 'es2022',
  removeNodeProtocol: false,
  plugins: [{ name: 'restore-consts', renderChunk: (code) => ({ code: restoreConsts(code) }) }],
};

export default defineConfig([
  {
    ...common,
    entry: {
      index: 'src/index.ts',
      redis: 'src/distributed/redis/index.ts',
      postgres: 'src/distributed/postgres/index.ts',
      mysql: 'src/distributed/mysql/index.ts',
      zookeeper: 'src/distributed/zookeeper/index.ts',
    },
    platform: 'node',
    // The entries share one chunk of error classes, so that `instanceof` holds among them.
    splitting: true,
    // Chunks are named by their content, so old ones would pile up. The other build writes its files meanwhile.
    clean: ['!browser.*'],
    dts: {
      banner: '/// <reference lib="esnext.disposable" />',
      compilerOptions: { ignoreDeprecations: '6.0' },
    },
  },
  {
    ...common,
    entry: { browser: 'src/index.ts' },
    platform: 'browser',
    splitting: false,
    esbuildOptions(options) {
      options.alias = { '#host': './src/host/browser.ts' };
    },
  },
]);
