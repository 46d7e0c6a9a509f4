import { base64url, CompactEncrypt, compactDecrypt } from "jose";
import type { Env } from "../core/env.ts";
import { sha256 } from "../lib/crypto.ts";
import { parseJson } from "../lib/json.ts";

const encoder = new TextEncoder();
const decoder = new TextDecoder();

interface SealingKey {
  id: string;
  key: CryptoKey;
}

let derived: { from: string; keys: SealingKey[] } | undefined;

export function secretsOf(env: Pick<Env, "TOOLWEIR_SECRET">): string[] {
  return (env.TOOLWEIR_SECRET ?? "")
    .split(",")
    .map((secret) => secret.trim())
    .filter((secret) => secret !== "");
}

/** What each secret is known by, newest first. Every sealed value carries one of these, and they give nothing away. */
export function secretIdsOf(env: Pick<Env, "TOOLWEIR_SECRET">): Promise<string[]> {
  return Promise.all(secretsOf(env).map(idOf));
}

async function idOf(secret: string): Promise<string> {
  return (await sha256(`toolweir key id:${secret}`)).slice(0, 8);
}

async function keysOf(env: Env): Promise<SealingKey[]> {
  if (derived?.from !== env.TOOLWEIR_SECRET) {
    derived = { from: env.TOOLWEIR_SECRET, keys: await Promise.all(secretsOf(env).map(deriveKey)) };
  }
  return derived.keys;
}

async function deriveKey(secret: string): Promise<SealingKey> {
  const material = await crypto.subtle.importKey("raw", encoder.encode(secret), "HKDF", false, ["deriveKey"]);
  const hkdf = { name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info: encoder.encode("toolweir seal") };
  const key = await crypto.subtle.deriveKey(hkdf, material, { name: "AES-GCM", length: 256 }, false, [
    "encrypt",
    "decrypt",
  ]);
  return { id: await idOf(secret), key };
}

/**
 * Encrypts a JSON value with the newest secret, as a compact JWE. `binding` says whose it is and what for, and is
 * sealed in with it, so a value that is moved to another tenant or purpose does not open.
 */
export async function seal(env: Env, binding: string, value: unknown): Promise<string> {
  const [newest] = await keysOf(env);
  if (!newest) throw new Error("TOOLWEIR_SECRET is not set.");
  return new CompactEncrypt(encoder.encode(JSON.stringify([binding, value])))
    .setProtectedHeader({ alg: "dir", enc: "A256GCM", kid: newest.id })
    .encrypt(newest.key);
}

/** `undefined` when it was altered, is bound to something else, or its secret is no longer listed. */
export async function unseal<T>(env: Env, binding: string, sealed: string): Promise<T | undefined> {
  const [boundTo, value] = (await open(env, sealed)) ?? [];
  return boundTo === binding ? (value as T) : undefined;
}

/** The same value under the newest secret, or `undefined` when it does not open. */
export async function reseal(env: Env, sealed: string): Promise<string | undefined> {
  const opened = await open(env, sealed);
  return opened && seal(env, ...opened);
}

async function open(env: Env, sealed: string): Promise<[string, unknown] | undefined> {
  const keys = await keysOf(env);
  try {
    const { plaintext } = await compactDecrypt(
      sealed,
      ({ kid }) => keys.find(({ id }) => id === kid)?.key ?? Promise.reject(new Error("unknown key")),
      { keyManagementAlgorithms: ["dir"], contentEncryptionAlgorithms: ["A256GCM"] },
    );
    return parseJson(decoder.decode(plaintext)) as [string, unknown];
  } catch {
    return undefined;
  }
}

const IV_BYTES = 12;

/** The same protection without the JWE's header, for text that a model has to copy. Nothing stores this form. */
export async function sealShort(env: Env, binding: string, text: string): Promise<string> {
  const [newest] = await keysOf(env);
  if (!newest) throw new Error("TOOLWEIR_SECRET is not set.");
  const iv = crypto.getRandomValues(new Uint8Array(IV_BYTES));
  const gcm = { name: "AES-GCM", iv, additionalData: encoder.encode(binding) };
  const sealed = new Uint8Array(await crypto.subtle.encrypt(gcm, newest.key, encoder.encode(text)));
  return base64url.encode(Uint8Array.from([...iv, ...sealed]));
}

export async function unsealShort(env: Env, binding: string, sealed: string): Promise<string | undefined> {
  const decrypt = async ({ key }: SealingKey): Promise<string> => {
    const bytes = base64url.decode(sealed);
    const gcm = { name: "AES-GCM", iv: bytes.subarray(0, IV_BYTES), additionalData: encoder.encode(binding) };
    return decoder.decode(await crypto.subtle.decrypt(gcm, key, bytes.subarray(IV_BYTES)));
  };
  return Promise.any((await keysOf(env)).map(decrypt)).catch(() => undefined);
}
