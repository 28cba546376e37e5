import Module from "node:module";

/** Lets `replace` see, and stand in for, whatever `require` gives. */
export function onRequire<Exports>(replace: (request: string, loaded: Exports) => Exports): void {
  const loader = Module as unknown as { _load(request: string, ...rest: unknown[]): Exports };
  const { _load } = loader;
  loader._load = function (request, ...rest) {
    return replace(request, _load.call(this, request, ...rest));
  };
}
