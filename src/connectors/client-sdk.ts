export type ClientSdk = typeof import("./client-sdk-parts.ts");

/**
 * The SDK's client builds all of its schemas as it loads. That slows start-up, and only remote servers and
 * sign-ins need it.
 */
export function clientSdk(): Promise<ClientSdk> {
  return import("./client-sdk-parts.ts");
}
