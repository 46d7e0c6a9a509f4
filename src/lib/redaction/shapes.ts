// Secrets that are known by their form, under any name or none.

import type { Mark } from "./cover.ts";
import { looksRandom } from "./guesses.ts";

const HEX = "[0-9a-f]";
const ALNUM = "[A-Za-z0-9]";
const URL_SAFE = "[\\w-]";

/**
 * The providers' documented formats. Lengths are the least that a provider has issued, since several have lengthened
 * their keys. An open-ended run always comes last, so that a failed match costs a bounded amount.
 */
const KEYS: Record<string, string> = {
  Stripe: `[sr]k_(?:live|test|prod|org)_\\w{10,}|whsec_[\\w+/=]{24,}`,
  GitHub: `gh[pousr]_${ALNUM}{30,}|github_pat_\\w{40,}`,
  GitLab: `gl(?:pat|dt|ffct|ft|imt|agent|oas|ptt|rtr?|soat|cbt|wt)-${URL_SAFE}{20,}(?:\\.\\w{2,12}){0,2}|GR1348941${URL_SAFE}{20,}`,
  Slack: `(?:xoxe\\.)?xox[abceoprsd]-[A-Za-z0-9%-]{10,}|xapp-\\d-[A-Za-z0-9-]{10,}|xwfp-[A-Za-z0-9-]{10,}`,
  AWS: `(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?!${ALNUM})|ABSK[A-Za-z0-9+/=]{100,}|bedrock-api-key-[A-Za-z0-9+/=]{20,}|(?:IQoJb3JpZ2lu|F[wQ]oGZXIvYXdz)[A-Za-z0-9+/=%]{20,}`,
  Google: `AIza${URL_SAFE}{35,}|ya29\\.[\\w.-]{20,}|GOCSPX-${URL_SAFE}{20,}|1//0${URL_SAFE}{40,}`,
  "OpenAI and Anthropic": `sk-(?:proj|svcacct|admin|None|ant|or-v1)-${URL_SAFE}{20,}|sk-${ALNUM}{32,}`,
  "Other models": `hf_${ALNUM}{30,}|gsk_${ALNUM}{48,}|xai-${ALNUM}{60,}|pplx-${ALNUM}{40,}|r8_${ALNUM}{37,}`,
  Registries: `npm_${ALNUM}{36,}|pypi-AgE${URL_SAFE}{40,}|rubygems_${HEX}{48}|dckr_(?:pat|oat)_${URL_SAFE}{24,}|AKCp${ALNUM}{60,}`,
  Mail: `SG\\.${URL_SAFE}{16,32}\\.${URL_SAFE}{30,}|key-${HEX}{32}\\b|${HEX}{32}-us\\d{1,2}\\b|x(?:key|smtp)sib-${URL_SAFE}{64,}`,
  Twilio: `SK[0-9a-fA-F]{32}(?!${ALNUM})`,
  Shops: `shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}|sq0(?:atp|csp)-${URL_SAFE}{22,}|shippo_(?:live|test)_${HEX}{40}`,
  Banks: `access-(?:sandbox|development|production)-[0-9a-f-]{36}|access_token\\$(?:production|sandbox)\\$\\w{16}\\$${HEX}{32}`,
  Clouds: `do[opr]_v1_${HEX}{64}|HRKU-${URL_SAFE}{36,}|nfp_${ALNUM}{36,}|fo1_${URL_SAFE}{43}|dapi${HEX}{32}|LTAI${ALNUM}{20}\\b`,
  Azure: `[\\w~.-]{3}\\dQ~[\\w~.-]{31,34}`,
  Databases: `pscale_(?:tkn|oauth|pw)_[\\w.=-]{32,}|sbp_${HEX}{40}|sb_secret_${URL_SAFE}{20,}`,
  Vaults: `hv[sbr]\\.${URL_SAFE}{24,}|dp\\.(?:pt|st|ct|sa)\\.[\\w.-]{40,}|ops_eyJ[\\w+/=-]{100,}|AGE-SECRET-KEY-1[A-Z0-9]{58}`,
  Deployment: `${ALNUM}{14}\\.atlasv1\\.[\\w=-]{60,}|pul-${HEX}{40}|sha256~${URL_SAFE}{43}|tskey-[a-z]{3,8}-${URL_SAFE}{20,}|CCIPAT_\\w{40,}`,
  Monitoring: `sntry[su]_[\\w+/=]{60,}|glc_[A-Za-z0-9+/=]{32,}|glsa_\\w{41}|NRAK-[A-Z0-9]{27}|sq[upa]_${HEX}{40}|phx_${ALNUM}{40,}`,
  Workspaces: `lin_(?:api|oauth)_${ALNUM}{40,}|ntn_${ALNUM}{40,}|secret_${ALNUM}{43}\\b|ATATT3[\\w=-]{100,}|figd_${URL_SAFE}{40,}`,
  Tools: `pat${ALNUM}{14}\\.${HEX}{64}|pat-(?:na|eu)\\d-[0-9a-f-]{36}|PMAK-${HEX}{24}-${HEX}{34}|sl\\.[\\w.-]{130,}|sk\\.eyJ[\\w.-]{40,}`,
  Salesforce: `00D${ALNUM}{12,15}![\\w.]{20,}`,
  Docker: `SWMTKN-1-[a-z0-9-]{20,}|SWMKEY-1-[A-Za-z0-9+/=]{20,}`,
  Bots: `(?:bot)?\\d{6,12}:A${URL_SAFE}{34}|[MNO]${URL_SAFE}{23,25}\\.[GXY]${URL_SAFE}{5}\\.${URL_SAFE}{27,38}(?![\\w.-])`,
  "Password hashes": `\\$2[abxy]\\$\\d\\d\\$[./A-Za-z0-9]{53}|\\$argon2(?:id|i|d)\\$[\\w$=,+/]{40,}`,
  "Hashes of crypt": `\\$(?:apr1|[156y])\\$(?:[\\w./=]{1,32}\\$){1,2}[./A-Za-z0-9]{22,}`,
  "Hashes of frameworks": `(?:pbkdf2[_:-]sha\\d{1,3}|SCRAM-SHA-256)[$:]\\d{1,8}[$:][\\w$:+/=.]{20,}`,
};

/** A key starts a word, which it also does after an escaped line break. */
const STARTS_WORD = `(?:(?<!${ALNUM})|(?<=\\\\[nrt]))`;
const KEY = new RegExp(`${STARTS_WORD}(?:${Object.values(KEYS).join("|")})`, "g");

/** The parts after the header are optional here, so that a long run without them is passed over once. */
const JWT = /eyJ[\w-]{10,}(\.[\w-]*\.[\w-]*(?:\.[\w-]+\.[\w-]+)?)?/g;

/** Secrets that are known by what stands before them, which stays. The group is the secret. */
const AFTER_A_LEAD = new RegExp(
  [
    /hooks\.slack(?:-gov)?\.com\/(?:services|workflows|triggers|actions|commands)\/([\w/-]{20,})/,
    /discord(?:app)?\.com\/api\/(?:v\d{1,2}\/)?webhooks\/\d{1,24}\/([\w-]{20,})/,
    /\.office(?:365)?\.com\/webhook(?:b2)?\/([\w@/-]{40,})/,
    /hooks\.zapier\.com\/hooks\/(?:catch|standard)\/([\w/-]{8,})/,
    /hook\.(?:\w{2,4}\.make|integromat)\.com\/(\w{20,})/,
    /maker\.ifttt\.com\/[\w/-]{1,100}\/key\/([\w-]{16,})/,
    /chat\.googleapis\.com\/v1\/spaces\/[\w-]{1,40}\/messages\?([\w%=&;-]{20,})/,
    /events\.pagerduty\.com\/integration\/(\w{32})/,
    /\/(?:larksuite|open-apis)\/bot\/v2\/hook\/([\w-]{20,})/,
    // Azure signs the URLs of storage and of workflows in this way.
    /[?&;]sig=([\w%+/=-]{40,})/,
    /X-(?:Amz|Goog)-Signature=([\da-f]{32,})/,
    // Jupyter's links sign in whoever opens them.
    /\b(?:lab|tree|notebooks)(?:\/[\w./%-]{0,100})?\?token=([\da-f]{32,})/,
    /\/\?token=([\da-f]{48})\b/,
    /\b(?:AKIA|ASIA)[A-Z0-9]{16}[\s,:;|"']{1,5}([A-Za-z0-9+/]{40})(?![\w+/])/,
    /jdbc:oracle:\w{3,4}:\w{1,64}\/([^\s@]{1,200})@/,
    /\w:([^\s:]{1,200})@(?:tcp|unix)\(/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "dg",
);
/** Words and code can have these forms too, so the group has to look random. */
const BEARER = /\b[Bb]earer +([\w.~+/-]{16,}=*)/g;
const OLD_VAULT_TOKEN = /(?<![\w.])(s\.[A-Za-z0-9]{24})(?![\w(])/g;
const SHORTEST = 16;

/** Keys that are meant to be put in a web page. */
const PUBLISHABLE = /^(?:pk_(?:live|test)_\w+|pk\.eyJ[\w.-]+|phc_\w+|sb_publishable_[\w-]+)$/;

export function isPublishable(text: string): boolean {
  return PUBLISHABLE.test(text);
}

/** `isOpen` says whether the name before a place is that of a paging token or a public key, which may be a JWT. */
export function findShapes(text: string, mark: Mark, isOpen: (at: number) => boolean): void {
  if (text.length < SHORTEST) return;
  // A search that was broken off by an error would otherwise go on from the middle of the next text.
  KEY.lastIndex = 0;
  AFTER_A_LEAD.lastIndex = 0;
  for (let match = KEY.exec(text); match; match = KEY.exec(text)) mark(match.index, KEY.lastIndex);
  for (let match = AFTER_A_LEAD.exec(text); match; match = AFTER_A_LEAD.exec(text)) {
    const [start = 0, end = 0] = match.indices?.slice(1).find(Boolean) ?? [];
    mark(start, end);
  }
  if (text.includes("earer")) findRandom(text, BEARER, mark);
  if (text.includes("s.")) findRandom(text, OLD_VAULT_TOKEN, mark);
  if (text.includes("eyJ"))
    for (const { 0: token, 1: rest = "", index } of text.matchAll(JWT))
      if (rest.length > 10 && !isOpen(index) && !text.startsWith("pk.", index - 3)) mark(index, index + token.length);
}

function findRandom(text: string, pattern: RegExp, mark: Mark): void {
  for (const { 0: all, 1: token = "", index } of text.matchAll(pattern))
    if (looksRandom(token)) mark(index + all.length - token.length, index + all.length);
}
