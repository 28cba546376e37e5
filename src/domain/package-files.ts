/** A file or folder of the installed package. This module lies two folders deep, in the source and in the build. */
export function packageFile(path: string): URL {
  return new URL(`../../${path}`, import.meta.url);
}
