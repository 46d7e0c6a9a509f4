/** Lets main.ts be type-checked before `toolweir build` has written its catalog. */
declare module "*/.toolweir/catalog.js" {
  const catalog: import("./catalog/types.ts").Catalog;
  export default catalog;
}
