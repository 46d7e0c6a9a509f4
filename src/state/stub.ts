/** An object's methods as a caller sees them. Everything that crosses is plain data. */
export type Stub<T> = {
  [K in keyof T]: T[K] extends (...args: infer A) => infer R ? (...args: A) => Promise<Awaited<R>> : never;
};

export function stubOf<T>(namespace: DurableObjectNamespace, name: string): Stub<T> {
  return namespace.getByName(name) as unknown as Stub<T>;
}
