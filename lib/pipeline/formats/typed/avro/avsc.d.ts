// avsc's reader of single values. The package declares no types for it, and its version is pinned.
declare module 'avsc/lib/utils.js' {
  /** Past the end of its bytes it reads zeros, and `isValid` turns false. */
  export interface Tap {
    readonly buf: Buffer;
    pos: number;
    isValid(): boolean;
    /** Rounded from 2 ** 52 on. */
    readLong(): number;
    /** A long as eight bytes, little-endian. */
    unpackLongBytes(): Buffer;
    readFloat(): number;
    readDouble(): number;
  }

  const utils: { readonly Tap: new (bytes: Buffer, position?: number) => Tap };
  export default utils;
}
