/** Lets main.ts be type-checked before `toolweir build` has written its catalog. */
declare module "*/.toolweir/catalog.js" {
  const catalog: import("./core/catalog.ts").Catalog;
  export default catalog;
}
