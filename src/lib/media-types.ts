export const JSON_TYPE = "application/json";
export const FORM = "application/x-www-form-urlencoded";
export const OCTETS = "application/octet-stream";

export function isJson(mediaType: string | undefined): boolean {
  return /[/+]json\s*(?:[;,]|$)/i.test(mediaType ?? "");
}
